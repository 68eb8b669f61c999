#include "routing/intake.hpp"

#include <charconv>

#include "amqp/properties.hpp"
#include "routing/delay.hpp"
#include "routing/notes.hpp"
#include "routing/router.hpp"

namespace routing {
namespace {

using amqp::ReplyCode;
using std::chrono::milliseconds;

amqp::Result<Duration> parse_expiration(std::string_view text) {
  const std::string_view digits = text.starts_with('+') ? text.substr(1) : text;
  std::int64_t count = -1;
  const auto [end, status] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (status != std::errc{} || end != digits.data() + digits.size() || count < 0 ||
      count > longest_ttl_ms) {
    return amqp::error(
        ReplyCode::precondition_failed,
        "invalid expiration '{}': expected a whole number of milliseconds from 0 to {}", text,
        longest_ttl_ms);
  }
  return Duration{milliseconds{count}};
}

amqp::MaybeError read_traits(const amqp::Properties& properties, Traits& traits) {
  traits = {forever, properties.priority.value_or(0), properties.persistent()};
  if (!properties.expiration) return {};
  const auto ttl = parse_expiration(*properties.expiration);
  if (!ttl) return ttl.error();
  traits.ttl = *ttl;
  return {};
}

// Notes the keys of the CC and BCC headers. If there is a BCC header, `rewritten` becomes the
// encoded properties without it.
amqp::MaybeError note_extra_keys(amqp::Properties properties, amqp::FieldTable& notes,
                                 std::string& rewritten) {
  bool has_bcc = false;
  for (const auto& [name, value] : properties.header_fields()) {
    if (name != "CC" && name != "BCC") continue;
    if (value.type != 'A') {
      return amqp::error(ReplyCode::precondition_failed,
                         "invalid message: header '{}' must be an array, not {}", name,
                         value.type_name());
    }
    amqp::FieldArray keys;
    for (const amqp::Field& item : value.array()) {
      if (item.value.type == 'S' && item.value.bytes.size() <= amqp::max_short_string) {
        keys.add({}, item.value);
      }
    }
    notes.add_array(name == "CC" ? notes::cc : notes::bcc, keys.view());
    has_bcc = has_bcc || name == "BCC";
  }
  if (!has_bcc) return {};

  const amqp::FieldTable visible = amqp::without(properties.header_fields(), {"BCC"});
  properties.headers = visible.view();
  rewritten = properties.encode();
  return {};
}

}  // namespace

bool is_hold_extension(const amqp::BasicPublish& method) {
  return method.exchange.empty() && method.routing_key == "amq.leveret.extend";
}

Traits traits_of(const amqp::Message& message) {
  Traits traits;
  return read_traits(amqp::Properties::of(message.properties()), traits) ? Traits{} : traits;
}

amqp::MaybeError draft_publish(const amqp::BasicPublish& method, const amqp::ContentHeader& header,
                               std::string_view user, PublishDraft& draft) {
  amqp::Properties properties;
  if (auto failure = properties.decode(header.properties)) return failure;

  // Filled in place, since this runs for every message.
  Publish& publish = draft.publish;
  if (auto failure = read_traits(properties, publish.traits)) return failure;

  amqp::FieldTable notes;
  std::string rewritten;
  if (properties.headers) {
    if (auto failure = note_extra_keys(properties, notes, rewritten)) return failure;
    if (auto failure = read_delay(*properties.headers, publish.traits)) return failure;
  }
  auto made = amqp::Message::draft(
      {method.exchange, method.routing_key, rewritten.empty() ? header.properties : rewritten,
       notes.view().encoded()},
      header.body_size);
  publish.message = std::move(made.message);
  publish.mandatory = method.mandatory;
  publish.wants_direct_reply = properties.reply_to == direct_reply_queue;
  publish.impersonates = properties.user_id.value_or(user) != user;
  publish.extends_hold = is_hold_extension(method);
  draft.body = made.body;
  return {};
}

}  // namespace routing
