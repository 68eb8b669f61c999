#pragma once

#include "routing/types.hpp"

// Which lanes a queue has. Their ids are part of the storage format.
namespace routing {

// The lanes of one shelf share a deadline index, and are read from disk in turn.
enum class Shelf : std::uint8_t {
  ready = 0,    // What consumers are served from, highest lane first.
  waiting = 1,  // A message's deadline here is when it becomes ready.
};

inline constexpr unsigned shelf_shift = 12;

// A message that has waited out its backoff goes ahead of the others of its priority.
constexpr LaneId ready_lane(std::uint8_t priority, bool is_retry = false) {
  return static_cast<LaneId>(priority * 2 + (is_retry ? 1 : 0));
}
inline constexpr LaneId delayed_lane = 1U << shelf_shift;
inline constexpr LaneId retrying_lane = delayed_lane + 1;

constexpr Shelf shelf_of(LaneId lane) { return static_cast<Shelf>(lane >> shelf_shift); }
// 0 for a lane that waits.
constexpr std::uint8_t priority_of(LaneId lane) { return static_cast<std::uint8_t>(lane / 2); }
constexpr bool is_known_lane(LaneId lane) {
  return lane <= ready_lane(UINT8_MAX, true) || lane == delayed_lane || lane == retrying_lane;
}

}  // namespace routing
