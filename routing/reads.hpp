#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "routing/stream/chunk.hpp"

// What a virtual host asks a store to read back, and the answers.
namespace routing {

// A place in the deadline index of one of a queue's shelves.
struct DeadlineKey {
  WallTime deadline = never;
  LaneId lane = 0;
  Sequence first = 0;

  auto operator<=>(const DeadlineKey&) const = default;
};

struct ReadRange {
  LaneId lane = 0;
  SequenceRange range;
};

// The chunks that are indexed from `from` on with a deadline up to `through`.
struct ReadDue {
  DeadlineKey from;
  WallTime through;
  Shelf shelf = Shelf::ready;
  std::vector<Position> in_memory;  // Where some chunks start that need no reading, in order.
};

// When each of these deduplication keys was last seen.
struct ReadSeen {
  SequenceRange generations;
  std::shared_ptr<const std::vector<std::string>> keys;
};

// Asks both spaces for keys, or for chunks in order until `max_bytes` is passed.
struct Read {
  using What = std::variant<ReadRange, ReadDue, ReadSeen, ReadLog, ReadLatest>;

  bool is_for_stream() const { return ticket != 0; }
  // Requires: it asks for the chunks of a shelf.
  Shelf shelf() const {
    const auto* const range = std::get_if<ReadRange>(&what);
    return range == nullptr ? std::get<ReadDue>(what).shelf : shelf_of(range->lane);
  }

  QueueId queue{};
  What what;
  std::size_t max_bytes = 0;
  std::uint64_t ticket = 0;  // Tells a stream's reads apart; 0 for any other.
};

struct LoadedChunk {
  Space space{};
  ChunkKey key;
  std::vector<Slot> slots;  // With the chunk's state applied: ready or settled.
  bool has_state = false;
};

// When a queue last took a message with some deduplication key, for each space.
struct SeenAt {
  WallTime& in(Space space) { return space == Space::durable ? durable : spill; }
  bool operator==(const SeenAt&) const = default;

  WallTime durable = never;
  WallTime spill = never;
};

// The answer to a Read.
struct Page {
  Read read;
  std::vector<LoadedChunk> chunks;
  Sequence reached = 0;         // For a range: every chunk that starts below this is here.
  DeadlineKey next_due;         // For due chunks: the first entry that is not here.
  std::string failure;          // If the store could not read it, why.
  std::vector<SeenAt> seen_at;  // For keys: one for each.
  std::vector<LogChunk> log;    // For a stream, in order.
  std::vector<std::optional<LogPlace>> latest;  // For compaction keys: one for each.
  // For a stream: it is empty, since its large bodies do not fit in memory now.
  bool lacks_room = false;
};

}  // namespace routing
