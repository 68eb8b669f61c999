#pragma once

#include <bitset>
#include <optional>
#include <variant>
#include <vector>

#include "routing/recovered.hpp"

// What a virtual host asks a store to write.
namespace routing {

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

}  // namespace routing
