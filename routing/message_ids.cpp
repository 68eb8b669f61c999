#include "routing/message_ids.hpp"

#include "amqp/properties.hpp"
#include "routing/core/mixing.hpp"

namespace routing {
namespace {

constexpr std::string_view deduplication_header = "x-deduplication-header";
constexpr std::string_view group_header = "x-group-id";
constexpr std::size_t longest_id = 1024;

// An integer is its digits, since clients differ in the type that they give a number.
amqp::Result<std::string> id_in(const amqp::Properties& properties, std::string_view header) {
  const amqp::FieldValue value =
      properties.header_fields().find(header).value_or(amqp::FieldValue{});
  if (value.type == 'V') return std::string{};
  if (const auto number = value.integer()) return std::to_string(*number);
  const auto text = value.text();
  if (text && text->size() <= longest_id) return std::string{*text};
  return amqp::error(amqp::ReplyCode::precondition_failed,
                     "invalid header '{}': expected an integer or a text of up to {} bytes, got {}",
                     header, longest_id,
                     text ? fmt::format("{} bytes", text->size()) : std::string{value.type_name()});
}

}  // namespace

std::string deduplication_key(const amqp::Message& message) {
  const auto properties = amqp::Properties::of(message.properties());
  auto key = id_in(properties, deduplication_header);
  if (!key) return {};
  return key->empty() ? std::string{properties.message_id.value_or("")} : std::move(*key);
}

std::optional<GroupId> group_of(const amqp::Message& message) {
  const auto name = id_in(amqp::Properties::of(message.properties()), group_header);
  return name && !name->empty() ? std::optional{stable_hash(*name)} : std::nullopt;
}

std::string compaction_key(const amqp::Message& message, std::string_view header) {
  auto key = id_in(amqp::Properties::of(message.properties()), header);
  return key ? std::move(*key) : std::string{};
}

amqp::MaybeError check_compaction_key(const amqp::Message& message, std::string_view header) {
  return id_in(amqp::Properties::of(message.properties()), header).failure();
}

amqp::MaybeError check_deduplication_key(const amqp::Message& message) {
  return id_in(amqp::Properties::of(message.properties()), deduplication_header).failure();
}

amqp::MaybeError check_group(const amqp::Message& message) {
  return id_in(amqp::Properties::of(message.properties()), group_header).failure();
}

}  // namespace routing
