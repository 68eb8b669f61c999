#pragma once

#include <algorithm>
#include <compare>
#include <span>

#include "amqp/message.hpp"
#include "routing/definitions.hpp"
#include "routing/lanes.hpp"

// A message in a queue, and where it is.
namespace routing {

enum class Space : std::uint8_t {
  durable,  // Synced, and there after a restart.
  spill,    // Transient messages that memory has no room for. Dropped at start.
};

enum class DeathReason : std::uint8_t {
  none = 0,
  rejected = 1,
  delivery_limit = 2,
  expired = 3,
  maxlen = 4,
  retry = 5,  // Only as a doom: it does not die, but leaves its place to wait out its backoff.
};

enum class SlotState : std::uint8_t { ready, held, settled };

// One message in one queue.
struct Slot {
  amqp::MessageRef message;  // Null once settled, and while it is on disk only.
  WallTime enqueued_at;
  WallTime expires_at = never;  // From its own expiration; the queue's TTL is not in this.
  std::uint32_t body_size = 0;
  std::uint32_t returns = 0;  // How often it came back, in a queue that counts that.
  SlotState state = SlotState::ready;
  // Set when it must leave, but its body has yet to be read or there is no room for the move.
  DeathReason doom = DeathReason::none;

  Tally tally() const { return {1, body_size}; }
  bool is_plain() const { return returns == 0 && deadline() == never; }
  WallTime deadline() const { return doom == DeathReason::none ? expires_at : overdue; }
};

// The deadline under which a chunk with these slots is indexed; `never` if it is not.
inline WallTime earliest_deadline(std::span<const Slot> slots) {
  WallTime earliest = never;
  for (const Slot& slot : slots) {
    if (slot.state != SlotState::settled) earliest = std::min(earliest, slot.deadline());
  }
  return earliest;
}

struct ChunkKey {
  QueueId queue{};
  LaneId lane = 0;
  Sequence first = 0;

  auto operator<=>(const ChunkKey&) const = default;
};

// Where a message is in its queue.
struct Position {
  LaneId lane = 0;
  Sequence sequence = 0;

  auto operator<=>(const Position&) const = default;
};

}  // namespace routing
