#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <optional>
#include <string>
#include <tuple>

#include "amqp/field_table.hpp"
#include "routing/types.hpp"

// Exchanges, queues and bindings as they are declared and stored.
namespace routing {

struct ExchangeDefinition {
  std::string name;
  std::string type;
  bool durable = false;
  bool auto_delete = false;
  bool internal = false;
  amqp::FieldTable arguments;

  bool operator==(const ExchangeDefinition&) const = default;
};

enum class QueueType : std::uint8_t { classic, quorum, stream };
inline constexpr std::array<std::string_view, 3> queue_type_names{"classic", "quorum", "stream"};

inline std::string_view name_of(QueueType type) {
  return queue_type_names[static_cast<std::size_t>(type)];
}
inline std::optional<QueueType> queue_type_named(std::string_view name) {
  const auto* const found = std::ranges::find(queue_type_names, name);
  if (found == queue_type_names.end()) return std::nullopt;
  return static_cast<QueueType>(found - queue_type_names.begin());
}

struct QueueDefinition {
  QueueId id{};
  std::string name;
  bool durable = false;
  bool auto_delete = false;
  amqp::FieldTable arguments;
  std::string creator;  // The user whose limit it counts against; empty if it was imported.

  bool operator==(const QueueDefinition&) const = default;
};

enum class DestinationKind : std::uint8_t { queue = 0, exchange = 1 };

struct BindingDefinition {
  std::string source;
  DestinationKind kind = DestinationKind::queue;
  std::string destination;
  std::string key;
  amqp::FieldTable arguments;  // Sorted by name, so that their order makes no other binding.

  bool touches_default_exchange() const {
    return source.empty() || (kind == DestinationKind::exchange && destination.empty());
  }
  bool operator==(const BindingDefinition&) const = default;
  auto operator<=>(const BindingDefinition& other) const {
    const auto parts = [](const BindingDefinition& b) {
      return std::tuple<DestinationKind, std::string_view, std::string_view, std::string_view,
                        std::string_view>{b.kind, b.destination, b.key,
                                          b.arguments.view().encoded(), b.source};
    };
    return parts(*this) <=> parts(other);
  }
};

}  // namespace routing
