#include "routing/client/publish_steps.hpp"

#include "amqp/properties.hpp"
#include "routing/delay.hpp"

namespace routing {
namespace {

using amqp::ReplyCode;

amqp::MessageRef with_reply_to(const amqp::Message& message, std::string_view address) {
  auto properties = amqp::Properties::of(message.properties());
  properties.reply_to = address;
  const std::string encoded = properties.encode();
  return message.with({message.exchange(), message.routing_key(), encoded, message.notes()});
}

}  // namespace

amqp::Result<const Route*> route_publish(const Link& link, Publish& publish,
                                         const std::string& reply_address) {
  const std::string_view name = publish.message->exchange();
  Exchange* const exchange = link.host.topology.find_exchange(name);
  if (!link.access.publishes_freely()) {
    if (auto failure = link.access.check_publish(*publish.message, exchange)) return *failure;
  }
  if (publish.impersonates) {
    if (auto failure = link.access.check_impersonation(*publish.message)) return *failure;
  }
  if (exchange == nullptr) {
    return link.context().not_found("exchange", name);
  }
  if (exchange->definition().internal) {
    return amqp::error(ReplyCode::access_refused, "cannot publish to internal {}",
                       link.context().describe("exchange", name));
  }
  if (publish.wants_direct_reply) {
    if (reply_address.empty()) {
      return amqp::Error{ReplyCode::precondition_failed, "fast reply consumer does not exist"};
    }
    publish.message = with_reply_to(*publish.message, reply_address);
  }
  const Route& route = link.host.router.route(*exchange, *publish.message);
  if (const WallTime wall = link.context().now.wall;
      !route.reply_addresses.empty() && publish.traits.due(wall) > wall) {
    return amqp::Error{
        ReplyCode::precondition_failed,
        "a direct reply has no queue to wait in, so it takes no x-deliver-after or x-deliver-at"};
  }
  for (std::size_t index = 0; route.reads_ids && index < route.queues.size(); ++index) {
    if (auto failure = route.queues[index]->check_ids(*publish.message)) return *failure;
  }
  return &route;
}

void count_routed(const Link& link, const Route& route) {
  const SteadyTime now = link.context().now.steady;
  Exchange* const exchange = route.exchanges.front();
  link.count_publish(MessageStat::publish);
  link.context().stats.publishes.add(MessageStat::routed, now, route.queues.size());
  exchange->meter().add(MessageStat::publish, now);
  exchange->meter().add(MessageStat::routed, now, route.queues.size());
}

KeyQuestions ask_ahead(const Link& link, const Publish& publish) {
  KeyQuestions questions;
  if (Exchange* const exchange = link.host.topology.find_exchange(publish.message->exchange())) {
    questions.ask(link.host.router.route(*exchange, *publish.message).queues, *publish.message);
  }
  return questions;
}

amqp::MaybeError Versions::delay_from(std::size_t first_delayed) {
  first_delayed_ = first_delayed;
  delayed_ = std::make_unique<Publish>(original_);
  return apply_exchange_delay(delayed_->message, delayed_->traits);
}

void reply_or_return(const Link& link, const Publish& publish, bool reached_queue,
                     std::span<const std::string_view> reply_addresses) {
  bool routed = reached_queue;
  for (const std::string_view address : reply_addresses) {
    link.host.direct_replies.deliver(address, publish.message, link.context());
    routed = routed || link.host.direct_replies.issued(address);
  }
  if (routed) return;
  link.count_publish(publish.mandatory ? MessageStat::return_unroutable
                                       : MessageStat::drop_unroutable);
  if (!publish.mandatory) return;

  const amqp::BasicReturn returned{static_cast<std::uint16_t>(ReplyCode::no_route), "NO_ROUTE",
                                   publish.message->exchange(), publish.message->routing_key()};
  link.outlet.send_payload(link.channel, amqp::encode_method(returned), publish.message);
}

}  // namespace routing
