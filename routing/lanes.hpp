#pragma once

#include "routing/types.hpp"

// Which lanes a queue has. Their ids are part of the storage format.
namespace routing {

// The lanes of one shelf share a deadline index, and are read from disk in turn.
enum class Shelf : std::uint8_t {
  ready = 0,    // What consumers are served from, highest lane first.
  waiting = 1,  // A message's deadline here is when it becomes ready.
  blocked = 2,  // A lane for each group whose messages wait for an earlier one.
};

// A message that has waited out its backoff goes ahead of the others of its priority.
constexpr LaneId ready_lane(std::uint8_t priority, bool is_retry = false) {
  return static_cast<LaneId>(priority * 2 + (is_retry ? 1 : 0));
}
inline constexpr LaneId delayed_lane = 0x1000;
inline constexpr LaneId retrying_lane = delayed_lane + 1;
// No lane: a Discard with this id is of generations of deduplication keys.
inline constexpr LaneId seen_keys_lane = 0x2000;
// A stream's log, which is on no shelf.
inline constexpr LaneId stream_lane = 0x3000;
inline constexpr LaneId first_blocked_lane = 0x8000;
inline constexpr std::size_t blocked_lane_count = 0x8000;

constexpr Shelf shelf_of(LaneId lane) {
  if (lane < delayed_lane) return Shelf::ready;
  return lane < first_blocked_lane ? Shelf::waiting : Shelf::blocked;
}
constexpr bool is_first_try_lane(LaneId lane) { return lane < delayed_lane && lane % 2 == 0; }
// 0 for a lane on another shelf than the ready one.
constexpr std::uint8_t priority_of(LaneId lane) {
  return static_cast<std::uint8_t>(lane < delayed_lane ? lane / 2 : 0);
}
constexpr bool is_known_lane(LaneId lane) {
  return lane <= ready_lane(UINT8_MAX, true) || lane == delayed_lane || lane == retrying_lane ||
         lane >= first_blocked_lane;
}

}  // namespace routing
