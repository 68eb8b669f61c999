#pragma once

#include <optional>
#include <vector>

#include "routing/slot.hpp"
#include "routing/stream/records.hpp"

// What a store gives a virtual host at start.
namespace routing {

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
