// Publishing, getting, and asking where a message would go.

#include "routing/intake.hpp"
#include "server/management/alarms.hpp"
#include "server/management/local_client.hpp"
#include "server/management/message_json.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/topology.hpp"
#include "server/runtime/monitor.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

using routing::Inspector;
using routing::Outcome;

constexpr std::int64_t most_got = 100'000;

std::string payload_in(Fields& in) {
  std::string payload = in.required_text("payload");
  const std::string encoding = in.required_name("payload_encoding");
  if (encoding == "string") return payload;
  if (encoding != "base64")
    throw Invalid("'payload_encoding': expected string or base64, got '{}'", encoding);
  auto bytes = from_base64(payload);
  if (!bytes) throw Invalid("'payload' is not base64");
  return std::move(*bytes);
}

// It is the last to read the body.
routing::Publish draft(Call& call, std::string_view payload) {
  const std::string exchange = exchange_in(call, "exchange");
  const std::string key = call.body().required_name("routing_key");
  const std::string properties = encode_properties(call.body().object("properties"));
  call.refuse_misspelt_keys();
  routing::PublishDraft made;
  if (const auto failure =
          routing::draft_publish({exchange, key, /*mandatory=*/true}, {payload.size(), properties},
                                 call.user.name, made)) {
    throw Invalid("{}", failure->detail);
  }
  amqp::store(made.body, payload);
  return std::move(made.publish);
}

Response publish(Call& call) {
  call.host();
  call.body().required("properties");
  const std::string payload = payload_in(call.body());
  if (const std::size_t largest = call.broker.settings.max_message_size; payload.size() > largest) {
    throw Invalid("message size {} is larger than configured max size {}", payload.size(), largest);
  }
  routing::Publish message = draft(call, payload);
  if (!find_exchange(call, exchange_in(call, "exchange"))) {
    throw Refused{404, "not_found", "exchange_not_found"};
  }
  if (const auto alarms = call.broker.monitor.alarms(); !alarms.empty()) {
    throw Refused{503, "unavailable",
                  effect_of_alarm(alarms.front().resource, alarms.front().reason)};
  }

  LocalClient client{call};
  client.call(amqp::ConfirmSelect{});
  client.send(std::move(message));
  // A return comes before the confirm.
  const amqp::MethodId answer = amqp::id_of(client.receive().payload);
  if (answer == amqp::BasicNack::id)
    throw Invalid("Unable to publish message. Check queue limits.");
  return json_response({{"routed", answer == amqp::BasicAck::id}});
}

Response try_route(Call& call) {
  const auto host = call.host();
  const amqp::MessageRef message = draft(call, {}).message;
  auto route = host->inspect([&](const Inspector& inspector) { return inspector.route(*message); });
  if (!route) throw Refused{404, "not_found", "exchange_not_found"};
  std::ranges::sort(route->queues);
  return json_response({{"queues", route->queues}, {"exchanges", route->exchanges}});
}

Outcome outcome_in(Fields& in) {
  const std::string mode = in.required_name("ackmode");
  if (mode == "ack_requeue_true") return Outcome::release;
  if (mode == "ack_requeue_false") return Outcome::ack;
  if (mode == "reject_requeue_true") return Outcome::requeue;
  if (mode == "reject_requeue_false") return Outcome::reject;
  throw Invalid(
      "'ackmode': expected ack_requeue_true, ack_requeue_false, reject_requeue_true or "
      "reject_requeue_false, got '{}'",
      mode);
}

Json message_view(const routing::Send& got, bool in_base64, std::size_t longest) {
  amqp::BasicGetOk method;
  amqp::decode_method(got.payload, method);
  Json view = message_json(*got.content, in_base64, longest);
  view["redelivered"] = method.redelivered;
  view["message_count"] = method.message_count;
  return view;
}

Response get(Call& call) {
  LocalClient client{call};
  Fields& in = call.body();
  in.required("count");
  const std::int64_t count = *in.integer("count", 0, most_got);
  const Outcome outcome = outcome_in(in);
  const bool in_base64 = asks_for_base64(in.required_name("encoding"));
  const auto longest = static_cast<std::size_t>(in.integer("truncate", 0).value_or(INT64_MAX));
  call.refuse_misspelt_keys();
  if (!find_queue(call, call["queue"])) throw Refused{404, "not_found", "queue_not_found"};

  const std::size_t most_bytes = most_message_json_bytes(call.broker.settings);
  std::string array = "[";
  for (std::int64_t index = 0; index < count && array.size() < most_bytes; ++index) {
    const routing::Send got = client.call(amqp::BasicGet{call["queue"]});
    if (!got.content) break;
    array.append(index == 0 ? "" : ",").append(text_of(message_view(got, in_base64, longest)));
  }
  client.send(routing::Settle{0, /*multiple=*/true, outcome});
  client.close();
  return {200, "application/json", std::move(array) + "]"};
}

}  // namespace

Routes messages_routes() {
  return {{"POST", "exchanges/{vhost}/{exchange}/publish", Role::management, publish,
           16 * routing::mib},
          {"POST", "exchanges/{vhost}/{exchange}/route", Role::management, try_route},
          {"POST", "queues/{vhost}/{queue}/get", Role::management, get}};
}

}  // namespace server::management
