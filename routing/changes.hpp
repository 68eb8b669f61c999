#pragma once

#include <algorithm>
#include <bitset>
#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "amqp/message.hpp"
#include "routing/definitions.hpp"
#include "routing/lanes.hpp"
#include "routing/stream/records.hpp"

// All that a virtual host asks of a store: to write changes, to read chunks back, and to give it
// its state at start.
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

// What a message counts for against a stream's x-max-length-bytes.
inline std::uint32_t weight_of(const amqp::Message& message) {
  return static_cast<std::uint32_t>(message.body().size() + message.properties().size());
}

// A chunk of a stream. A slot whose message has been removed is empty.
struct LogChunk {
  void add(Slot&& slot) {
    if (slot.message) {
      entry.messages += slot.tally();
      entry.stored_weight = entry.weight += weight_of(*slot.message);
      entry.newest = slot.enqueued_at;
      entry.has_large_body = slot.message->large_body() != nullptr;
    } else {
      entry.removed.set(entry.size);
    }
    ++entry.size;
    slots.push_back(std::move(slot));
  }
  LogPlace place_of(std::size_t index) const {
    return {entry.first + index, static_cast<std::uint8_t>(index), slots[index].body_size,
            weight_of(*slots[index].message)};
  }

  LogEntry entry;
  std::vector<Slot> slots;  // None if only the entry was read.
};

// Where a message is in its queue.
struct Position {
  LaneId lane = 0;
  Sequence sequence = 0;

  auto operator<=>(const Position&) const = default;
};

// Enough to open a lane without reading its chunks.
struct LaneSummary {
  QueueId queue{};
  LaneId lane = 0;
  Sequence head = 0;           // No chunk starts below it.
  Sequence next = 0;           // Of the next message to come.
  Sequence delivery_mark = 0;  // No message from here on has been delivered.
  Tally messages;
  bool has_deadlines = false;
  WallTime oldest;                   // When its oldest message was enqueued.
  std::vector<SequenceRange> holes;  // Purged, though perhaps not yet swept.

  bool operator==(const LaneSummary&) const = default;
};

// Which generations of deduplication keys a queue has. It writes to the last.
struct SeenSummary {
  QueueId queue{};
  SequenceRange generations;
  WallTime newest_since;

  bool operator==(const SeenSummary&) const = default;
};

// A message group that is under way.
struct GroupRecord {
  QueueId queue{};
  GroupId id = 0;
  LaneId lane = 0;  // Of its blocked messages; 0 if it has none.
  std::uint8_t priority = 0;
  std::optional<Position> leader;  // The message that goes before those.

  bool operator==(const GroupRecord&) const = default;
};

struct PutExchange {
  ExchangeDefinition exchange;
};
struct DeleteExchange {
  std::string name;
};
// Also records that no id up to this queue's may be given out again.
struct PutQueue {
  QueueDefinition queue;
};
struct DeleteQueue {
  QueueId queue{};
};
struct PutBinding {
  BindingDefinition binding;
};
struct DeleteBinding {
  BindingDefinition binding;
};
struct PutLane {
  LaneSummary summary;
};
struct DeleteLane {
  QueueId queue{};
  LaneId lane = 0;
};

// Written once, unless a stream is compacted. A message with a large body has a chunk to itself.
struct PutChunk {
  Space space{};
  ChunkKey key;
  std::vector<Slot> slots;
  std::uint64_t replaced_bytes = 0;  // Of an earlier version.
};

// What has happened to a chunk's messages since. Replaces any earlier state.
struct PutChunkState {
  struct Return {
    std::uint8_t index = 0;
    std::uint32_t returns = 0;
    DeathReason doom = DeathReason::none;
  };
  Space space{};
  ChunkKey key;
  std::bitset<max_chunk_messages> settled;
  std::vector<Return> returned;
};

struct DeleteChunk {
  Space space{};
  ChunkKey key;
  bool has_state = false;
  bool has_large_body = false;
};

// Moves a chunk in the deadline index; `never` stands for no entry.
struct MoveDeadline {
  Space space{};
  ChunkKey key;
  WallTime from = never;
  WallTime to = never;
};

// Gives up a range of chunks, which the store reclaims in its own time. No later change names them.
struct Discard {
  Space space{};
  QueueId queue{};
  LaneId lane = 0;
  SequenceRange range;
};

struct PutSeenSummary {
  SeenSummary summary;
};
struct DeleteSeenSummary {
  QueueId queue{};
};
struct PutSeenKeys {
  struct Key {
    std::string text;
    WallTime seen_at;
  };
  Space space{};
  QueueId queue{};
  Sequence generation = 0;
  std::vector<Key> keys;
};

struct PutGroup {
  GroupRecord group;
};
struct DeleteGroup {
  QueueId queue{};
  GroupId id = 0;
};

// The last change of a deleted host.
struct ForgetHost {};

// Users, policies and the like, which belong to the node. Without a value it is deleted.
struct SetRecord {
  std::string key;
  std::optional<std::string> value;
};

using Change =
    std::variant<PutExchange, DeleteExchange, PutQueue, DeleteQueue, PutBinding, DeleteBinding,
                 PutLane, DeleteLane, PutChunk, PutChunkState, DeleteChunk, MoveDeadline, Discard,
                 PutSeenSummary, DeleteSeenSummary, PutSeenKeys, PutGroup, DeleteGroup, PutStream,
                 DeleteStream, PutLogEntry, DeleteLogEntry, PutCursor, DeleteCursor, SetLatest,
                 ForgetHost, SetRecord>;

// Applied in order, and the durable ones all or not at all.
struct Changes {
  CommitId id{};
  std::vector<Change> list;
};

// A place in the deadline index of one of a queue's shelves.
struct DeadlineCursor {
  WallTime deadline = never;
  LaneId lane = 0;
  Sequence first = 0;

  auto operator<=>(const DeadlineCursor&) const = default;
};

struct ReadRange {
  LaneId lane = 0;
  SequenceRange range;
};

// The chunks that are indexed from `from` on with a deadline up to `through`.
struct ReadDue {
  DeadlineCursor from;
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
  DeadlineCursor next_due;      // For due chunks: the first entry that is not here.
  std::string failure;          // If the store could not read it, why.
  std::vector<SeenAt> seen_at;  // For keys: one for each.
  std::vector<LogChunk> log;    // For a stream, in order.
  std::vector<std::optional<LogPlace>> latest;  // For compaction keys: one for each.
  // For a stream: it is empty, since its large bodies do not fit in memory now.
  bool lacks_room = false;
};

struct Recovered {
  std::vector<ExchangeDefinition> exchanges;
  std::vector<QueueDefinition> queues;
  std::vector<BindingDefinition> bindings;
  std::vector<LaneSummary> lanes;
  QueueId last_queue_id{};
  std::vector<SeenSummary> seen_keys;
  std::vector<GroupRecord> groups;
  std::vector<StreamSummary> streams;
  std::vector<CursorRecord> cursors;
};

}  // namespace routing
