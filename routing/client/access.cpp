#include "routing/client/access.hpp"

#include "amqp/properties.hpp"
#include "routing/notes.hpp"

namespace routing {

void Access::set_grant(std::shared_ptr<const Grant> grant) {
  grant_ = std::move(grant);
  publishes_freely_ = grant_ && grant_->write.matches_everything() && grant_->topics.empty();
  last_writable_.reset();
}

amqp::MaybeError Access::check(Right right, std::string_view kind, std::string_view name) const {
  constexpr std::array patterns{&Grant::configure, &Grant::write, &Grant::read};
  if (grant_ && (*grant_.*patterns.at(static_cast<std::size_t>(right))).matches(name)) return {};
  return refusal(right, context_.describe(kind, name));
}

amqp::MaybeError Access::check_topic(Right right, const Exchange& exchange,
                                     std::string_view key) const {
  const ExchangeDefinition& definition = exchange.definition();
  if (!grant_ || definition.type != "topic") return {};
  const auto topic = grant_->topics.find(definition.name);
  if (topic == grant_->topics.end() ||
      (right == Right::write ? topic->second.write : topic->second.read).matches(key)) {
    return {};
  }
  return refusal(
      right, fmt::format("topic '{}' in {}", key, context_.describe("exchange", definition.name)));
}

amqp::MaybeError Access::check_publish(const amqp::Message& message, const Exchange* exchange) {
  if (last_writable_ != message.exchange()) {
    if (auto failure = check_exchange(Right::write, message.exchange())) return failure;
    last_writable_ = message.exchange();
  }
  if (exchange == nullptr || grant_->topics.empty()) return {};
  // CC and BCC keys route as the routing key does, so they would be a way around the permission.
  amqp::MaybeError failure;
  notes::for_each_extra_key(message.notes(), [&](std::string_view key) {
    if (!failure) failure = check_topic(Right::write, *exchange, key);
  });
  return failure ? failure : check_topic(Right::write, *exchange, message.routing_key());
}

amqp::MaybeError Access::check_impersonation(const amqp::Message& message) const {
  if (grant_ && grant_->impersonates) return {};
  return amqp::error(amqp::ReplyCode::precondition_failed,
                     "user_id property set to '{}' but authenticated user was '{}'",
                     amqp::Properties::of(message.properties()).user_id.value_or(""), user_);
}

amqp::Error Access::refusal(Right right, std::string_view subject) const {
  constexpr std::array names{"configure", "write", "read"};
  return amqp::error(amqp::ReplyCode::access_refused, "{} access to {} refused for user '{}'",
                     names.at(static_cast<std::size_t>(right)), subject, user_);
}

}  // namespace routing
