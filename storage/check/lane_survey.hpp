#pragma once

#include "routing/changes.hpp"
#include "storage/check/salvage.hpp"

namespace storage::check {

struct LaneSurvey {
  routing::LaneSummary rebuilt;  // Of the messages that are intact.
  bool has_summary = false;
  // By the stored summary: how many it counts too many, and how many too few.
  std::uint64_t lost = 0;
  std::uint64_t repeated = 0;
  std::uint64_t uncounted = 0;  // Intact, but newer than the summary, or without one.
  std::uint64_t unreadable_chunks = 0;
  bool has_sound_indexes = true;
};

struct LaneName {
  HostId host{};
  routing::QueueId queue{};
  routing::LaneId lane = 0;
};

// With its large body. Throws DamageError, or notes a wrong reference to that body in `survey`.
std::vector<routing::Slot> salvage_chunk(Salvage& store, HostId host, const routing::ChunkKey& key,
                                         LaneSurvey& survey);

// Reads one lane's live chunks, and gives `keep` the changes that store the intact ones anew, with
// their states and deadlines. Without `keeps_dooms`, no message is left to be dead-lettered.
LaneSurvey survey_lane(Salvage& store, LaneName name, bool keeps_dooms,
                       const std::function<void(routing::Change)>& keep);

}  // namespace storage::check
