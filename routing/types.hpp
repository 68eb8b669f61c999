#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace routing {

enum class ConnectionId : std::uint64_t {};  // Never reused within a process.
enum class QueueId : std::uint64_t {};       // Never reused, so old keys cannot name a new queue.
// A batch of one host's changes. The first is 1, so CommitId{} is always committed.
enum class CommitId : std::uint64_t {};

using Sequence = std::uint64_t;  // A message's place in its lane.
using Offset = Sequence;         // The same in a stream, where clients see it.
using LaneId = std::uint16_t;    // See lanes.hpp.
using GroupId = std::uint64_t;   // A hash of the name. Two groups that share one only take turns.
using DeliveryTag = std::uint64_t;

using Duration = std::chrono::microseconds;
using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

inline constexpr Duration forever = Duration::max();
inline constexpr WallTime never = WallTime::max();
inline constexpr WallTime overdue{};  // A deadline that has always passed.
inline constexpr std::int64_t longest_ttl_ms = 315'360'000'000;  // Ten years.
inline constexpr Duration longest_ttl = std::chrono::milliseconds{longest_ttl_ms};

// Message deadlines use the wall clock, since they outlast a restart; time-outs use the other.
struct Now {
  SteadyTime steady;
  WallTime wall;
};

// A number of messages and the size of their bodies.
struct Tally {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  Tally& operator+=(Tally other) {
    count += other.count;
    bytes += other.bytes;
    return *this;
  }
  Tally& operator-=(Tally other) {
    count -= other.count;
    bytes -= other.bytes;
    return *this;
  }
  bool operator==(const Tally&) const = default;
};

// The chunks of one lane that start at `from` or later, and before `to`.
struct SequenceRange {
  Sequence from = 0;
  Sequence to = 0;

  bool empty() const { return from == to; }
  bool operator==(const SequenceRange&) const = default;
};

inline constexpr Offset no_offset = UINT64_MAX;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

inline constexpr std::size_t max_chunk_messages = 256;
inline constexpr std::size_t max_chunk_bytes = 128 * kib;

}  // namespace routing
