#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "amqp/error.hpp"
#include "amqp/message.hpp"
#include "routing/lanes.hpp"
#include "routing/stream/stream_options.hpp"

namespace routing {

// Names a message for as long as it stays where it is. In a stream, `chunk` is its offset.
struct MessagePlace {
  LaneId lane = 0;
  Sequence chunk = 0;
  std::uint32_t index = 0;
  WallTime enqueued_at;  // A restart can give a transient message's place to another.

  auto operator<=>(const MessagePlace&) const = default;
};

// Blocked messages are older than those in the line, and the rest are not ready yet.
inline constexpr std::array shelves_in_order{Shelf::blocked, Shelf::ready, Shelf::waiting};

inline bool is_visited_before(const MessagePlace& left, const MessagePlace& right) {
  const auto turn = [](LaneId lane) {
    return std::pair{std::ranges::find(shelves_in_order, shelf_of(lane)), -lane};
  };
  return left.lane == right.lane ? left < right : turn(left.lane) < turn(right.lane);
}

struct WalkProgress {
  LaneId lane = 0;
  Sequence chunk = 0;
  std::uint32_t index = 0;
  // Where the lane ended when the walk came to it, so that one that feeds itself ends too.
  Sequence end = 0;
  WallTime started_at;  // A redrive leaves alone what has come since.
};

enum class MessageState : std::uint8_t { ready, unacknowledged, delayed, retrying };

struct FoundMessage {
  MessagePlace place;
  amqp::MessageRef message;
  MessageState state{};
  std::uint32_t returns = 0;
  WallTime deadline = never;  // When it becomes ready if it waits, and else when it expires.
};

// Why a message that was chosen is left as it is.
enum class Skip : std::uint8_t { gone, unacknowledged, no_origin, no_target, target_full, count };

// An operator's way through one queue's messages. The host takes it a slice further at a time.
struct Walk {
  enum class Purpose : std::uint8_t { browse, remove, redrive };

  Purpose purpose = Purpose::browse;
  std::string user;
  std::string queue;
  // Headers that a message must have, with their values as text.
  std::vector<std::pair<std::string, std::string>> filter;
  std::optional<MessageState> state;
  // If given, only these are visited, the last first.
  std::optional<std::vector<MessagePlace>> chosen;
  std::optional<std::string> target;  // Of a redrive, in place of where each message died.
  std::uint64_t limit = UINT64_MAX;   // Of `taken`.

  std::optional<StreamStart> start;  // In a stream; by default its first message.

  std::optional<WalkProgress> cursor;  // Empty at the start.
  bool slice_is_over = false;
  bool is_through = false;
  amqp::MaybeError failure;

  std::uint64_t taken = 0;          // Found, removed or moved.
  std::vector<FoundMessage> found;  // For the caller to empty between slices.
  std::array<std::uint64_t, static_cast<std::size_t>(Skip::count)> skipped{};
};

}  // namespace routing
