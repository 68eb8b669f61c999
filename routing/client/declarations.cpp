#include "routing/client/declarations.hpp"

namespace routing {
namespace {

using amqp::Error;
using amqp::MaybeError;
using amqp::ReplyCode;
using amqp::Result;

constexpr std::string_view reserved_prefix = "amq.";

std::string without_line_breaks(std::string name) {
  std::erase_if(name, [](char c) { return c == '\n' || c == '\r'; });
  return name;
}

Error default_exchange_refused() {
  return {ReplyCode::access_refused, "operation not permitted on the default exchange"};
}

Error reserved_name(std::string_view kind, std::string_view name) {
  return amqp::error(ReplyCode::access_refused, "{} name '{}' contains reserved prefix 'amq.*'",
                     kind, name);
}

Error locked(const Queue& queue) {
  return amqp::error(ReplyCode::resource_locked,
                     "cannot obtain exclusive access to locked {}. It could be originally declared "
                     "on another connection or the exclusive property value does not match that of "
                     "the original declaration.",
                     queue.describe());
}

BindingDefinition exchange_binding(const amqp::ExchangeBind& method) {
  return {without_line_breaks(method.source), DestinationKind::exchange,
          without_line_breaks(method.destination), method.routing_key,
          amqp::sorted_by_name(method.arguments.view())};
}

template <typename Reply>
Result<Reply> reply_unless(MaybeError failure) {
  if (failure) return std::move(*failure);
  return Reply{};
}

}  // namespace

Result<amqp::ExchangeDeclareOk> Declarations::handle(const amqp::ExchangeDeclare& method) {
  const std::string name = without_line_breaks(method.exchange);
  if (name.empty()) return default_exchange_refused();
  if (method.passive) {
    if (const auto found = existing_exchange(name); !found) return found.error();
    return amqp::ExchangeDeclareOk{};
  }

  if (auto failure = link_.access.check_exchange(Right::configure, name)) return *failure;
  const std::string subject = link_.context().describe("exchange", name);
  auto made = Exchange::make(
      {name, method.type, method.durable, method.auto_delete, method.internal, method.arguments},
      subject);
  if (!made) return made.error();
  if (const Exchange* const current = topology_.find_exchange(name)) {
    return reply_unless<amqp::ExchangeDeclareOk>(
        current->check_equivalent((*made)->definition(), subject));
  }
  if (name.starts_with(reserved_prefix)) return reserved_name("exchange", name);
  if (const auto& alternate = (*made)->alternate()) {
    if (auto failure = link_.access.check_exchange(Right::read, name)) return *failure;
    if (auto failure = link_.access.check_exchange(Right::write, *alternate)) return *failure;
  }
  return reply_unless<amqp::ExchangeDeclareOk>(topology_.add_exchange(std::move(*made)));
}

Result<amqp::ExchangeDeleteOk> Declarations::handle(const amqp::ExchangeDelete& method) {
  const std::string name = without_line_breaks(method.exchange);
  const std::string subject = link_.context().describe("exchange", name);
  if (name.empty()) return default_exchange_refused();
  if (name.starts_with(reserved_prefix)) {
    return amqp::error(ReplyCode::access_refused, "deletion of system {} not allowed", subject);
  }
  if (auto failure = link_.access.check_exchange(Right::configure, name)) return *failure;
  if (Exchange* const exchange = topology_.find_exchange(name)) {
    if (method.if_unused && exchange->first_binding() != nullptr) {
      return amqp::error(ReplyCode::precondition_failed, "{} in use", subject);
    }
    topology_.delete_exchange(*exchange);
  }
  return amqp::ExchangeDeleteOk{};
}

Result<amqp::ExchangeBindOk> Declarations::handle(const amqp::ExchangeBind& method) {
  return reply_unless<amqp::ExchangeBindOk>(bind(exchange_binding(method)));
}

Result<amqp::ExchangeUnbindOk> Declarations::handle(const amqp::ExchangeUnbind& method) {
  return reply_unless<amqp::ExchangeUnbindOk>(unbind(exchange_binding(method)));
}

Result<amqp::QueueDeclareOk> Declarations::handle(const amqp::QueueDeclare& method) {
  const std::string name = without_line_breaks(method.queue);
  // Clients declare the reply queue that they were given, to see if its requester is still there.
  if (name == direct_reply_queue || link_.host.direct_replies.is_live(name)) {
    return amqp::QueueDeclareOk{name, 0, 1};
  }
  const bool must_exist = method.passive || link_.host.direct_replies.issued(name);
  const auto found = must_exist ? existing_queue(name) : declare_queue(method, name);
  if (!found) return found.error();

  Queue& queue = **found;
  link_.context().count(ChurnStat::queue_declared);
  queue.renew();
  last_queue_ = queue.name();
  return amqp::QueueDeclareOk{queue.name(), wire_count(queue.ready().count),
                              wire_count(queue.consumer_count())};
}

Result<Queue*> Declarations::declare_queue(const amqp::QueueDeclare& method, std::string name) {
  if (name.starts_with(reserved_prefix)) return reserved_name("queue", name);
  if (name.empty()) name = link_.host.names.next("amq.gen-");
  if (auto failure = link_.access.check_queue(Right::configure, name)) return *failure;
  const std::string subject = link_.context().describe("queue", name);
  const auto owner = method.exclusive ? std::optional{link_.connection} : std::nullopt;
  // An exclusive queue ends with its connection, so there is nothing to keep.
  QueueDefinition definition{{},
                             std::move(name),
                             method.durable && !method.exclusive,
                             method.auto_delete,
                             method.arguments,
                             link_.client.user};
  Queue* const current = topology_.find_queue(definition.name);
  // A new default must not lock clients out of the queues that they have.
  if (const QueueType type = link_.context().settings.rules.default_type;
      current == nullptr || current->options().type == type) {
    default_to(type, definition);
  }
  if (current != nullptr) {
    if (current->owner() != owner) return locked(*current);
    if (auto failure = check_equivalent(definition, current->definition(), subject))
      return *failure;
  }
  auto options = QueueOptions::parse(definition.arguments.view(), subject);
  if (!options) return options.error();
  if (current != nullptr) return current;
  if (options->stores_all() && method.queue.empty()) {
    return amqp::error(ReplyCode::precondition_failed,
                       "Cannot declare a server-named queue for type rabbit_{}_queue",
                       name_of(options->type));
  }
  if (auto failure = check_flags(*options, definition, method.exclusive, subject)) return *failure;
  if (const auto& target = options->dead_letter_exchange) {
    if (auto failure = link_.access.check_queue(Right::read, definition.name)) return *failure;
    if (auto failure = link_.access.check_exchange(Right::write, *target)) return *failure;
  }
  return topology_.add_queue(std::move(definition), std::move(*options), owner);
}

template <typename Method>
Result<BindingDefinition> Declarations::queue_binding(const Method& method) const {
  const auto name = queue_name(method.queue);
  if (!name) return name.error();
  const bool key_is_name = method.queue.empty() && method.routing_key.empty();
  return BindingDefinition{without_line_breaks(method.exchange), DestinationKind::queue, *name,
                           key_is_name ? *name : method.routing_key,
                           amqp::sorted_by_name(method.arguments.view())};
}

Result<amqp::QueueBindOk> Declarations::handle(const amqp::QueueBind& method) {
  auto binding = queue_binding(method);
  if (!binding) return binding.error();
  return reply_unless<amqp::QueueBindOk>(bind(std::move(*binding)));
}

Result<amqp::QueueUnbindOk> Declarations::handle(const amqp::QueueUnbind& method) {
  const auto binding = queue_binding(method);
  if (!binding) return binding.error();
  return reply_unless<amqp::QueueUnbindOk>(unbind(*binding));
}

Result<amqp::QueuePurgeOk> Declarations::handle(const amqp::QueuePurge& method) {
  const auto queue = usable_queue(method.queue, Right::read);
  if (!queue) return queue.error();
  if (auto failure = (*queue)->refuse_if_stream("queue.purge")) return *failure;
  return amqp::QueuePurgeOk{wire_count(topology_.purge(**queue))};
}

Result<amqp::QueueDeleteOk> Declarations::handle(const amqp::QueueDelete& method) {
  const auto found = usable_queue(method.queue, Right::configure);
  if (!found) {
    const bool is_gone = found.error().code == ReplyCode::not_found && queue_name(method.queue);
    if (is_gone) return amqp::QueueDeleteOk{};
    return found.error();
  }

  Queue& queue = **found;
  const std::uint64_t count = queue.length().count;
  if (method.if_empty && count > 0) {
    return amqp::error(ReplyCode::precondition_failed, "{} not empty", queue.describe());
  }
  if (method.if_unused && queue.consumer_count() > 0) {
    return amqp::error(ReplyCode::precondition_failed, "{} in use", queue.describe());
  }
  topology_.delete_queue(queue);
  return amqp::QueueDeleteOk{{wire_count(count)}};
}

Result<Queue*> Declarations::usable_queue(const std::string& name, Right right) const {
  const auto resolved = queue_name(name);
  if (!resolved) return resolved.error();
  if (auto failure = link_.access.check_queue(right, *resolved)) return *failure;
  return existing_queue(*resolved);
}

bool Declarations::must_wait_for(const std::string& name, Task& retry) const {
  Queue* const queue = topology_.find_queue(name.empty() ? last_queue_ : without_line_breaks(name));
  return queue != nullptr && queue->is_still_dead_lettering(retry);
}

Result<std::string> Declarations::queue_name(const std::string& given) const {
  if (!given.empty()) return without_line_breaks(given);
  if (last_queue_.empty()) return Error{ReplyCode::not_found, "no previously declared queue"};
  return last_queue_;
}

Result<Exchange*> Declarations::existing_exchange(const std::string& name) const {
  if (Exchange* const exchange = topology_.find_exchange(name)) return exchange;
  return link_.context().not_found("exchange", name);
}

Result<Queue*> Declarations::existing_queue(const std::string& name) const {
  Queue* const queue = topology_.find_queue(name);
  if (queue == nullptr) {
    return link_.context().not_found("queue", name);
  }
  if (queue->owner().value_or(link_.connection) != link_.connection) return locked(*queue);
  return queue;
}

MaybeError Declarations::check_access(const BindingDefinition& binding) const {
  if (binding.touches_default_exchange()) return default_exchange_refused();
  const Access& access = link_.access;
  if (auto failure = binding.kind == DestinationKind::queue
                         ? access.check_queue(Right::write, binding.destination)
                         : access.check_exchange(Right::write, binding.destination)) {
    return failure;
  }
  if (auto failure = access.check_exchange(Right::read, binding.source)) return failure;
  const Exchange* const source = topology_.find_exchange(binding.source);
  return source == nullptr ? MaybeError{} : access.check_topic(Right::read, *source, binding.key);
}

MaybeError Declarations::bind(BindingDefinition binding) {
  if (auto failure = check_access(binding)) return failure;
  const auto source = existing_exchange(binding.source);
  if (!source) return source.error();

  const auto bind_to = [&](const auto& destination) -> MaybeError {
    if (!destination) return destination.error();
    return topology_.bind(**source, **destination, std::move(binding));
  };
  return binding.kind == DestinationKind::queue ? bind_to(existing_queue(binding.destination))
                                                : bind_to(existing_exchange(binding.destination));
}

MaybeError Declarations::unbind(const BindingDefinition& binding) {
  if (auto failure = check_access(binding)) return failure;
  Exchange* const source = topology_.find_exchange(binding.source);
  Binding* const found = source == nullptr ? nullptr : source->find_binding(binding);
  if (found == nullptr) return {};
  if (binding.kind == DestinationKind::queue) {
    if (const auto queue = existing_queue(binding.destination); !queue) return queue.error();
  }
  topology_.unbind(*found);
  return {};
}

}  // namespace routing
