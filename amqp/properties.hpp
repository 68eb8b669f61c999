#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "amqp/error.hpp"
#include "amqp/field_table.hpp"

namespace amqp {

inline constexpr std::uint8_t persistent_delivery_mode = 2;

// A message's properties, as views into their encoded form: the flags and the list after them.
struct Properties {
  std::optional<std::string_view> content_type;
  std::optional<std::string_view> content_encoding;
  std::optional<TableView> headers;
  std::optional<std::uint8_t> delivery_mode;
  std::optional<std::uint8_t> priority;
  std::optional<std::string_view> correlation_id;
  std::optional<std::string_view> reply_to;
  std::optional<std::string_view> expiration;
  std::optional<std::string_view> message_id;
  std::optional<std::uint64_t> timestamp;
  std::optional<std::string_view> type;
  std::optional<std::string_view> user_id;
  std::optional<std::string_view> app_id;
  std::optional<std::string_view> cluster_id;

  // Checks a peer's bytes, headers included, and on success fills this object from them.
  MaybeError decode(std::string_view encoded);
  // Requires: `encoded` has passed decode() before.
  static Properties of(std::string_view encoded);

  std::string encode() const;
  TableView header_fields() const { return headers.value_or(TableView{}); }
  bool persistent() const { return delivery_mode == persistent_delivery_mode; }
};

// Encoded properties, with these headers added or replaced.
std::string with_headers(std::string_view properties, TableView headers);

}  // namespace amqp
