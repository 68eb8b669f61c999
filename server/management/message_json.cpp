#include "server/management/message_json.hpp"

#include <deque>

#include "amqp/properties.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

using amqp::Properties;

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

}  // namespace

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
  in.refuse_unread("a property of a message; put it in headers");
  return properties.encode();
}

bool asks_for_base64(std::string_view encoding) {
  if (encoding != "auto" && encoding != "base64") {
    throw Invalid("'encoding': expected auto or base64, got '{:.100}'", encoding);
  }
  return encoding == "base64";
}

Json message_json(const amqp::Message& message, bool in_base64, std::size_t longest) {
  const std::string_view body = message.body();
  std::string_view shown = body.substr(0, longest);
  in_base64 = in_base64 || !amqp::is_utf8(body);
  // The cut may have split a character.
  if (!in_base64) shown = shown.substr(0, amqp::valid_utf8_prefix(shown));
  return {{"payload", in_base64 ? to_base64(shown) : std::string{shown}},
          {"payload_encoding", in_base64 ? "base64" : "string"},
          {"payload_bytes", body.size()},
          {"exchange", message.exchange()},
          {"routing_key", message.routing_key()},
          {"properties", properties_view(message.properties())}};
}

std::size_t most_message_json_bytes(const Settings& settings) {
  return std::min(64 * routing::mib, settings.memory_limit / 32);
}

}  // namespace server::management
