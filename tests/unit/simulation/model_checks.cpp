// What the host sends and reports, against what the model expects.

#include <algorithm>

#include "routing/exchange/exchange.hpp"
#include "tests/unit/simulation/model.hpp"

namespace tests::simulation {
namespace {

// The words of an error are not the model's business.
std::string without_text(const Event& event) {
  if (event.is<amqp::ChannelClose>()) {
    return amqp::encode_method(amqp::ChannelClose{{event.as<amqp::ChannelClose>().reply_code}});
  }
  if (event.is<amqp::ConnectionClose>()) {
    return amqp::encode_method(amqp::ConnectionClose{event.as<amqp::ConnectionClose>().reply_code});
  }
  return event.payload;
}

std::string describe_method(std::string_view payload) {
  const amqp::MethodId id = amqp::id_of(payload);
  std::string text = fmt::format("method {}.{} ", amqp::class_of(id), amqp::method_of(id));
  for (const char byte : payload.substr(sizeof id)) {
    text += byte >= ' ' && byte <= '~' ? std::string{byte}
                                       : fmt::format("\\x{:02x}", std::uint8_t(byte));
  }
  return text;
}

bool awaits_nothing(const Channel& channel) {
  return channel.replies.empty() && channel.confirms.empty() && channel.notices.empty() &&
         !channel.getter;
}

}  // namespace

void Model::receive(const Event& event) {
  if (event.is<amqp::ConnectionBlocked>() || event.is<amqp::ConnectionUnblocked>()) return;
  const auto found = std::ranges::find_if(channels, [&](const Channel& channel) {
    return channel.connection == event.connection && channel.number == event.channel;
  });
  expect(found != channels.end(), "a closed channel got {}", describe_method(event.payload));
  Channel& channel = *found;
  const std::string identity = event.message ? identity_of(*event.message) : "";
  if (event.message) bytes_sent_ += event.message->footprint();

  if (event.is<amqp::BasicDeliver>()) {
    const auto method = event.as<amqp::BasicDeliver>();
    const auto consumer = channel.consumers.find(method.consumer_tag);
    expect(consumer != channel.consumers.end(), "message {} went to no consumer", identity);
    deliveries_.push_back(
        {consumer->second, identity, method.delivery_tag, method.redelivered, event.message});
  } else if (event.is<amqp::BasicGetOk>() && channel.getter) {
    const auto method = event.as<amqp::BasicGetOk>();
    deliveries_.push_back({std::exchange(channel.getter, nullptr), identity, method.delivery_tag,
                           method.redelivered, event.message});
  } else if (event.is<amqp::BasicAck>()) {
    const auto method = event.as<amqp::BasicAck>();
    receive_confirm(channel, method.delivery_tag, method.multiple, true);
  } else if (event.is<amqp::BasicNack>()) {
    const auto method = event.as<amqp::BasicNack>();
    receive_confirm(channel, method.delivery_tag, method.multiple, false);
  } else if (channel.notices.extract(event.payload + identity).empty()) {
    expect(!channel.replies.empty(), "{} came unasked", describe_method(event.payload));
    const Channel::Reply& reply = channel.replies.front();
    expect(without_text(event) == reply.payload, "{} came, not {}", describe_method(event.payload),
           describe_method(reply.payload));
    history.promise(reply.promises);
    channel.replies.pop_front();
  }
}

void Model::receive_confirm(Channel& channel, routing::DeliveryTag tag, bool multiple,
                            bool accepted) {
  expect(tag > channel.confirmed && (multiple || tag == channel.confirmed + 1) &&
             tag <= channel.confirmed + channel.confirms.size(),
         "confirms are out of order");
  for (; channel.confirmed < tag; ++channel.confirmed, channel.confirms.pop_front()) {
    expect(channel.confirms.front().accepted == accepted, "a publish got the wrong answer");
    history.promise(channel.confirms.front().promises);
  }
}

void Model::check_state() {
  if (std::exchange(may_have_new_definitions_, false)) check_definitions();
  for (const auto& [name, queue] : queues) {
    const routing::QueueReport report = rig_.report(name);
    const routing::Tally ready = queue->tally(false);
    const routing::Tally held = queue->tally(true);
    expect(report.ready == ready && report.unacknowledged == held &&
               report.consumers == queue->consumers.size(),
           "{}: {} ready, {} unacknowledged and {} consumers, not {}, {} and {}", name,
           report.ready.count, report.unacknowledged.count, report.consumers, ready.count,
           held.count, queue->consumers.size());
    const auto retrying = std::ranges::count(queue->waiting, routing::retrying_lane,
                                             [](const Copy* copy) { return copy->stage().lane; });
    expect((routing::Tally{report.waiting} += ready) == queue->length() &&
               std::cmp_equal(report.retrying, retrying),
           "{}: {} wait and {} of those are retries, not {} and {}", name, report.waiting.count,
           report.retrying, queue->waiting.size(), retrying);
    expect(ready.count == 0 || queue->takers().empty(), "{}: it has stalled", name);
  }
  std::erase_if(channels, [](const Channel& c) { return !c.is_open && awaits_nothing(c); });
}

void Model::check_definitions() const {
  const routing::Inspector inspector = rig_.inspect();
  Definitions found;
  for (routing::Bookmark cursor; !cursor.done;) {
    for (const auto& report : inspector.exchanges(cursor)) {
      const routing::ExchangeDefinition& exchange = report.definition;
      if (!routing::is_built_in_exchange(exchange.name)) found.insert(describe(exchange));
    }
  }
  for (routing::Bookmark cursor; !cursor.done;) {
    for (const auto& report : inspector.queues(cursor)) found.insert(describe(report.definition));
  }
  for (routing::Bookmark cursor; !cursor.done;) {
    for (const auto& binding : inspector.bindings(cursor, {})) found.insert(describe(binding));
  }
  const std::string differs = difference(found, definitions(/*only_durable=*/false));
  expect(differs.empty(), "{}", differs);
}

void Model::check_rest() const {
  expect(std::ranges::all_of(channels, awaits_nothing), "an answer never comes");
  for (const routing::ConnectionId connection : connections) {
    expect(!rig_.peers.at(connection).throttled, "a connection stays throttled");
  }
}

void Model::restart(const Found& found, bool crashed) {
  const std::vector<Copy*> survivors = history.begin_again(found);
  is_stopping_ = false;
  connections.clear();
  channels.clear();
  queues.clear();
  topology = {};
  for (const auto& exchange : found.recovered.exchanges)
    topology.exchanges[exchange.name] = exchange;
  for (const auto& queue : found.recovered.queues) add_queue(queue, std::nullopt);
  topology.bindings.insert(found.recovered.bindings.begin(), found.recovered.bindings.end());
  follow(Policies{policies_});
  may_have_new_definitions_ = true;

  for (Copy* const copy : survivors) {
    copy->survived_crash = copy->survived_crash || crashed;
    queues.at(copy->queue)->add(*copy);
  }
  for (Copy* const copy : survivors) {
    if (copy->doom != routing::DeathReason::retry) continue;
    copy->doom = routing::DeathReason::none;
    back_off(*queues.at(copy->queue), *copy);
  }
}

}  // namespace tests::simulation
