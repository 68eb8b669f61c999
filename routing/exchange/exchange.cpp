#include "routing/exchange/exchange.hpp"

#include <array>

#include "routing/arguments.hpp"

namespace routing {
namespace {

constexpr std::string_view alternate_key = "alternate-exchange";
constexpr std::string_view delayed_type = "x-delayed-message";
constexpr std::string_view inner_type_key = "x-delayed-type";

amqp::Result<std::unique_ptr<Matcher>> make_matcher(const ExchangeDefinition& exchange,
                                                    const std::string& subject) {
  std::string_view type = exchange.type;
  if (type == delayed_type) {
    ArgumentReader in{exchange.arguments.view(), subject};
    if (!in.has(inner_type_key)) in.refuse(inner_type_key, "expected the type that it routes as");
    type = in.choice(inner_type_key, {"direct", "fanout", "topic", "headers", "x-consistent-hash"})
               .value_or("");
    if (const auto& failure = in.failure()) return *failure;
  }
  if (type == "direct") return make_direct_matcher();
  if (type == "fanout") return make_fanout_matcher();
  if (type == "topic") return make_topic_matcher();
  if (type == "headers") return make_headers_matcher();
  if (type == "x-consistent-hash") return make_hash_matcher(exchange.arguments.view(), subject);
  return amqp::error(amqp::ReplyCode::precondition_failed, "{} exchange type '{}'",
                     type.empty() ? "invalid" : "unknown", type);
}

}  // namespace

std::vector<ExchangeDefinition> built_in_exchanges() {
  return {{"", "direct", true},
          {"amq.direct", "direct", true},
          {"amq.fanout", "fanout", true},
          {"amq.topic", "topic", true},
          {"amq.headers", "headers", true},
          {"amq.match", "headers", true},
          {"amq.rabbitmq.trace", "topic", true, false, true}};
}

bool is_built_in_exchange(std::string_view name) {
  static const auto all = built_in_exchanges();
  return std::ranges::find(all, name, &ExchangeDefinition::name) != all.end();
}

amqp::Result<std::unique_ptr<Exchange>> Exchange::make(ExchangeDefinition definition,
                                                       const std::string& subject) {
  auto matcher = make_matcher(definition, subject);
  if (!matcher) return matcher.error();
  ArgumentReader in{definition.arguments.view(), subject};
  in.name(alternate_key);
  if (const auto& failure = in.failure()) return *failure;
  return std::make_unique<Exchange>(std::move(definition), std::move(*matcher));
}

Exchange::Exchange(ExchangeDefinition definition, std::unique_ptr<Matcher> matcher)
    : Destination(DestinationKind::exchange),
      definition_(std::move(definition)),
      delays_(definition_.type == delayed_type),
      matcher_(std::move(matcher)) {
  apply_policies(AppliedPolicies{});
}

void Exchange::apply_policies(AppliedPolicies policies) {
  policies_ = std::move(policies);
  const amqp::FieldTable arguments = policies_.merged_with(definition_.arguments.view());
  alternate_ = arguments.view().find_text(alternate_key);
  matcher_->configure(arguments.view());
}

amqp::MaybeError Exchange::check_equivalent(const ExchangeDefinition& received,
                                            const std::string& subject) const {
  const amqp::TableView theirs = received.arguments.view();
  const amqp::TableView ours = definition_.arguments.view();
  Equivalence same{subject};
  same.text("type", received.type, definition_.type)
      .flag("durable", received.durable, definition_.durable)
      .flag("auto_delete", received.auto_delete, definition_.auto_delete)
      .flag("internal", received.internal, definition_.internal)
      .arguments(std::array{alternate_key}, theirs, ours);
  if (delays_) same.arguments(std::array{inner_type_key}, theirs, ours);
  return same.failure();
}

Binding* Exchange::find_binding(const BindingDefinition& binding) {
  const auto found = bindings_.find(binding);
  return found == bindings_.end() ? nullptr : &found->second;
}

Binding& Exchange::add_binding(BindingDefinition binding, Destination& destination) {
  auto& [definition, added] = *bindings_.try_emplace(std::move(binding)).first;
  added.definition = &definition;
  added.source = this;
  added.destination = &destination;
  destination.inbound.push_back(added);
  matcher_->add(added);
  return added;
}

void Exchange::remove_binding(Binding& binding) {
  matcher_->remove(binding);
  bindings_.erase(bindings_.find(*binding.definition));
}

}  // namespace routing
