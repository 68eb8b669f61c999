#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "routing/types.hpp"

// What a stream stores beside its chunks, and how it asks for them.
namespace routing {

// Enough to open a stream without reading its chunks.
struct StreamSummary {
  QueueId queue{};
  Offset head = 0;  // No message below it is left.
  Offset next = 0;
  Tally messages;
  std::uint64_t weight = 0;  // Of their bodies and properties.
  WallTime oldest;           // No message came before this.
  WallTime newest;           // Nor after this; times never go back within a stream.
  Offset compacted = 0;      // Below it, each key has one message, and the store knows where.
  SequenceRange tombstones;  // Where compaction has left some.
  std::uint64_t compacted_weight = 0;  // Of the messages below `compacted`.

  bool operator==(const StreamSummary&) const = default;
};

// A chunk in its stream's index: all that a seek or retention needs, and what has been removed.
struct LogEntry {
  Offset end() const { return first + size; }
  bool operator==(const LogEntry&) const = default;

  Offset first = 0;
  std::uint16_t size = 0;  // In offsets.
  Tally messages;
  std::uint64_t weight = 0;
  std::uint64_t stored_weight = 0;  // With the removed messages that the chunk still holds.
  WallTime newest;
  bool has_large_body = false;
  std::bitset<max_chunk_messages> removed;
};

// Where a message is in its stream, with what its removal takes from the counts.
struct LogPlace {
  Offset chunk() const { return offset - index; }
  bool operator==(const LogPlace&) const = default;

  Offset offset = 0;
  std::uint8_t index = 0;
  std::uint32_t body_size = 0;
  std::uint32_t weight = 0;
};

struct CursorRecord {
  QueueId queue{};
  std::string name;
  Offset position = 0;
  Offset delivery_mark = 0;  // No message from here on has been delivered under this name.

  bool operator==(const CursorRecord&) const = default;
};

struct PutStream {
  StreamSummary summary;
};
struct DeleteStream {
  QueueId queue{};
};
struct PutLogEntry {
  QueueId queue{};
  LogEntry entry;
};
// Deletes the entry and its chunk.
struct DeleteLogEntry {
  QueueId queue{};
  LogEntry entry;
};
struct PutCursor {
  CursorRecord cursor;
};
struct DeleteCursor {
  QueueId queue{};
  std::string name;
};
// The latest message with each compaction key. Without a place the key is deleted.
struct SetLatest {
  QueueId queue{};
  std::vector<std::pair<std::string, std::optional<LogPlace>>> keys;
};

// The chunks of a stream that have an offset in `range`, from the first that is not older than
// `since`.
struct ReadLog {
  enum class Detail : std::uint8_t {
    entries,
    headers,  // The messages, but a large body's bytes must not be looked at.
    messages,
  };

  SequenceRange range;
  Detail detail = Detail::messages;
  WallTime since = overdue;
};

// The latest message with each of these keys, and the entries of the chunks that those are in.
struct ReadLatest {
  std::shared_ptr<const std::vector<std::string>> keys;
};

}  // namespace routing
