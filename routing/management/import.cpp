#include "routing/management/import.hpp"

#include <set>

#include "routing/host.hpp"

namespace routing {
namespace {

using amqp::MaybeError;
using amqp::ReplyCode;

constexpr std::size_t definitions_per_slice = 256;

MaybeError check_room(std::string_view kind, std::size_t count, std::size_t limit,
                      const std::string& subject) {
  if (count < limit) return {};
  return amqp::error(ReplyCode::precondition_failed, "cannot declare {}: {} limit ({}) is reached",
                     subject, kind, limit);
}

std::string describe(const BindingDefinition& binding, const Context& context) {
  const auto kind = binding.kind == DestinationKind::queue ? "queue" : "exchange";
  return fmt::format("the binding from exchange '{}' to {}", binding.source,
                     context.describe(kind, binding.destination));
}

MaybeError apply(const ExchangeDefinition& exchange, Host& host) {
  if (host.topology.find_exchange(exchange.name) != nullptr) return {};
  auto made = Exchange::make(exchange, host.context.describe("exchange", exchange.name));
  return made ? host.topology.add_exchange(std::move(*made)) : made.error();
}

MaybeError apply(const QueueDefinition& queue, Host& host) {
  if (host.topology.find_queue(queue.name) != nullptr) return {};
  auto options =
      QueueOptions::parse(queue.arguments.view(), host.context.describe("queue", queue.name));
  return options ? host.topology.add_queue(queue, std::move(*options), std::nullopt).failure()
                 : options.error();
}

MaybeError apply(const BindingDefinition& binding, Host& host) {
  Exchange* const source = host.topology.find_exchange(binding.source);
  Destination* const destination = host.topology.find_destination(binding);
  // An end that has deleted itself since the check would have taken the binding with it.
  if (source == nullptr || destination == nullptr) return {};
  return host.topology.bind(*source, *destination, binding);
}

}  // namespace

// What the definitions checked so far would add.
class Import::Plan {
 public:
  explicit Plan(std::optional<std::size_t> max_queues) : max_queues_(max_queues) {}

  std::optional<std::size_t> max_queues() const { return max_queues_; }

  MaybeError check(const ExchangeDefinition& exchange, const Host& host) {
    const std::string subject = host.context.describe("exchange", exchange.name);
    auto made = Exchange::make(exchange, subject);
    if (!made) return amqp::error(made.error().code, "{}: {}", subject, made.error().detail);
    if (const Exchange* const current = find_exchange(exchange.name, host)) {
      return current->check_equivalent(exchange, subject);
    }
    const std::size_t count = host.topology.exchanges_by_name().size() + exchanges_.size();
    exchanges_.emplace(exchange.name, std::move(*made));
    return check_room("exchange", count, host.context.settings.limits.exchanges, subject);
  }

  MaybeError check(const QueueDefinition& queue, const Host& host) {
    const std::string subject = host.context.describe("queue", queue.name);
    if (const Queue* const current = host.topology.find_queue(queue.name)) {
      if (!current->owner()) return check_equivalent(queue, current->definition(), subject);
      return amqp::error(ReplyCode::resource_locked, "{} is exclusive to a connection", subject);
    }
    const std::size_t count = host.topology.queues().size() + queues_.size();
    if (const auto [planned, is_new] = queues_.emplace(queue.name, &queue); !is_new) {
      return check_equivalent(queue, *planned->second, subject);
    }
    const auto options = QueueOptions::parse(queue.arguments.view(), subject);
    if (!options) return options.error();
    if (auto failure = check_flags(*options, queue, /*exclusive=*/false, subject)) return failure;
    return check_room("queue", count,
                      std::min(host.context.settings.limits.queues, max_queues_.value_or(SIZE_MAX)),
                      subject);
  }

  MaybeError check(const BindingDefinition& binding, const Host& host) {
    const std::string subject = describe(binding, host.context);
    const auto refuse = [&](std::string_view why) {
      return amqp::error(ReplyCode::precondition_failed, "{}: {}", subject, why);
    };
    if (binding.touches_default_exchange()) return refuse("the default exchange takes no bindings");
    Exchange* const source = find_exchange(binding.source, host);
    if (source == nullptr) return refuse("its source does not exist");
    const bool is_planned = binding.kind == DestinationKind::queue
                                ? queues_.contains(binding.destination)
                                : exchanges_.contains(binding.destination);
    if (!is_planned && host.topology.find_destination(binding) == nullptr) {
      return refuse("its destination does not exist");
    }
    if (const auto failure = source->matcher().check(binding)) return refuse(failure->detail);
    if (source->find_binding(binding) != nullptr) return {};
    return check_room("binding", host.topology.binding_count() + bindings_++,
                      host.context.settings.limits.bindings, subject);
  }

 private:
  Exchange* find_exchange(const std::string& name, const Host& host) const {
    const auto planned = exchanges_.find(name);
    return planned == exchanges_.end() ? host.topology.find_exchange(name) : planned->second.get();
  }

  std::optional<std::size_t> max_queues_;
  std::map<std::string_view, std::unique_ptr<Exchange>> exchanges_;
  std::map<std::string_view, const QueueDefinition*> queues_;
  std::size_t bindings_ = 0;
};

Import::Import(std::vector<Definition> definitions, std::optional<std::size_t> max_queues)
    : definitions_(std::move(definitions)), plan_(std::make_unique<Plan>(max_queues)) {}

Import::Import(Import&&) noexcept = default;
Import::~Import() = default;

bool Import::check_some(const Host& host) {
  for (const auto end = std::min(checked_ + definitions_per_slice, definitions_.size());
       checked_ < end; ++checked_) {
    const auto check = [&](const auto& one) { return plan_->check(one, host); };
    if (auto failure = std::visit(check, definitions_[checked_])) {
      conflicts_.push_back(std::move(failure->detail));
    }
  }
  return checked_ == definitions_.size();
}

bool Import::apply_some(Host& host) {
  host.context.settings.rules.max_queues = plan_->max_queues();
  for (const auto end = std::min(applied_ + definitions_per_slice, definitions_.size());
       applied_ < end; ++applied_) {
    const auto add = [&](const auto& one) { return apply(one, host); };
    if (const auto failure = std::visit(add, definitions_[applied_])) {
      host.context.warnings.push_back("an import has left out a definition: " + failure->detail);
    }
  }
  return applied_ == definitions_.size();
}

}  // namespace routing
