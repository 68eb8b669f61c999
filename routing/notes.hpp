#pragma once

#include <string_view>

#include "amqp/field_table.hpp"

// The keys of a message's notes: a field table, empty for most messages, that is stored with it.
namespace routing::notes {

// Arrays of further routing keys, which dead-lettering routes by again.
inline constexpr std::string_view cc = "cc";
inline constexpr std::string_view bcc = "bcc";
// True if the broker wrote its x-death header, which can therefore be trusted.
inline constexpr std::string_view died = "died";

// The CC and BCC keys. Permissions must see the same ones as routing does.
void for_each_extra_key(std::string_view notes, auto visit) {
  for (const auto& [name, value] : amqp::TableView{notes}) {
    if (name != cc && name != bcc) continue;
    for (const amqp::Field& key : value.array()) visit(key.value.bytes);
  }
}

}  // namespace routing::notes
