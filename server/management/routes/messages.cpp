// Publishing, getting, and asking where a message would go.

#include "amqp/properties.hpp"
#include "routing/intake.hpp"
#include "server/management/listing.hpp"
#include "server/management/local_client.hpp"
#include "server/runtime/monitor.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

using amqp::Properties;
using routing::Inspector;
using routing::Outcome;

constexpr std::int64_t most_got = 100'000;

// A get ends early once its messages hold this much.
std::size_t most_got_bytes(const Settings& settings) {
  return std::min(64 * routing::mib, settings.memory_limit / 32);
}

constexpr std::array<std::pair<std::string_view, std::optional<std::string_view> Properties::*>, 10>
    text_properties{{{"content_type", &Properties::content_type},
                     {"content_encoding", &Properties::content_encoding},
                     {"correlation_id", &Properties::correlation_id},
                     {"reply_to", &Properties::reply_to},
                     {"expiration", &Properties::expiration},
                     {"message_id", &Properties::message_id},
                     {"type", &Properties::type},
                     {"user_id", &Properties::user_id},
                     {"app_id", &Properties::app_id},
                     {"cluster_id", &Properties::cluster_id}}};

std::string encode_properties(const Json& object) {
  Fields in{object};
  Properties properties;
  std::deque<std::string> texts;  // The properties point into it.
  for (const auto& [key, member] : text_properties) {
    if (auto text = in.name(key)) properties.*member = texts.emplace_back(std::move(*text));
  }
  properties.delivery_mode = in.integer("delivery_mode", 0, UINT8_MAX);
  properties.priority = in.integer("priority", 0, UINT8_MAX);
  properties.timestamp = in.integer("timestamp", 0);
  const amqp::FieldTable headers = in.table("headers");
  if (in.find("headers") != nullptr) properties.headers = headers.view();
  if (const auto unknown = in.unread(); !unknown.empty()) {
    throw Invalid("'{:.100}' is not a property of a message; put it in headers", unknown.front());
  }
  return properties.encode();
}

Json properties_view(std::string_view encoded) {
  const auto properties = Properties::of(encoded);
  amqp::FieldTable table;
  for (const auto& [key, member] : text_properties) {
    if (const auto& text = properties.*member) table.add_text(key, *text);
  }
  if (properties.headers) table.add_table("headers", *properties.headers);
  Json object = to_json(table.view());
  if (properties.delivery_mode) object["delivery_mode"] = *properties.delivery_mode;
  if (properties.priority) object["priority"] = *properties.priority;
  if (properties.timestamp) object["timestamp"] = *properties.timestamp;
  // RabbitMQ cannot tell an empty object from an empty array, and its clients expect that.
  return object.empty() ? Json::array() : object;
}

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

routing::Publish draft(Call& call, std::string_view payload) {
  const std::string exchange = call["exchange"] == "amq.default" ? "" : call["exchange"];
  const std::string key = call.body().required_name("routing_key");
  const std::string properties = encode_properties(call.body().object("properties"));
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
  const auto host = call.host();
  call.body().required("properties");
  const std::string payload = payload_in(call.body());
  if (const std::size_t largest = call.broker.settings.max_message_size; payload.size() > largest) {
    throw Invalid("message size {} is larger than configured max size {}", payload.size(), largest);
  }
  routing::Publish message = draft(call, payload);
  if (!host->inspect([&](const Inspector& inspector) {
        return inspector.exchange(message.message->exchange());
      })) {
    throw Refused{404, "not_found", "exchange_not_found"};
  }
  if (const auto alarms = call.broker.monitor.alarms(); !alarms.empty()) {
    throw Refused{503, "unavailable", "publishers are blocked: " + alarms.front().reason};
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
  const std::string_view body = got.content->body();
  std::string_view shown = body.substr(0, longest);
  in_base64 = in_base64 || !amqp::is_utf8(body);
  // The cut may have split a character.
  if (!in_base64) shown = shown.substr(0, amqp::valid_utf8_prefix(shown));
  return {{"payload", in_base64 ? to_base64(shown) : std::string{shown}},
          {"payload_encoding", in_base64 ? "base64" : "string"},
          {"payload_bytes", body.size()},
          {"redelivered", method.redelivered},
          {"exchange", method.exchange},
          {"routing_key", method.routing_key},
          {"message_count", method.message_count},
          {"properties", properties_view(got.content->properties())}};
}

Response get(Call& call) {
  LocalClient client{call};
  Fields& in = call.body();
  in.required("count");
  const std::int64_t count = *in.integer("count", 0, most_got);
  const Outcome outcome = outcome_in(in);
  const std::string encoding = in.required_name("encoding");
  if (encoding != "auto" && encoding != "base64")
    throw Invalid("'encoding': expected auto or base64, got '{}'", encoding);
  const auto longest = static_cast<std::size_t>(in.integer("truncate", 0).value_or(INT64_MAX));
  call.refuse_misspelt_keys();
  if (!call.host()->inspect(
          [&](const Inspector& inspector) { return inspector.queue(call["queue"]); })) {
    throw Refused{404, "not_found", "queue_not_found"};
  }

  const std::size_t most_bytes = most_got_bytes(call.broker.settings);
  std::string array = "[";
  for (std::int64_t index = 0; index < count && array.size() < most_bytes; ++index) {
    const routing::Send got = client.call(amqp::BasicGet{call["queue"]});
    if (!got.content) break;
    array.append(index == 0 ? "" : ",")
        .append(text_of(message_view(got, encoding == "base64", longest)));
  }
  client.send(routing::Settle{0, /*multiple=*/true, outcome});
  client.close();
  return {200, "application/json", std::move(array) + "]"};
}

}  // namespace

Routes message_routes() {
  return {{"POST", "exchanges/{vhost}/{exchange}/publish", Role::management, publish,
           16 * routing::mib},
          {"POST", "exchanges/{vhost}/{exchange}/route", Role::management, try_route},
          {"POST", "queues/{vhost}/{queue}/get", Role::management, get}};
}

}  // namespace server::management
