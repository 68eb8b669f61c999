#pragma once

#include "storage/check/lane_survey.hpp"

namespace storage::check {

struct StreamSurvey {
  LaneSurvey log;
  // Of the messages that are intact. Compaction starts again, so its keys need not be kept.
  routing::StreamSummary rebuilt;
  std::vector<routing::CursorRecord> cursors;
  std::uint64_t lost_cursors = 0;
};

// Reads what a queue has of a stream's records, and gives `keep` the changes that store the intact
// chunks anew, with their entries.
StreamSurvey survey_stream(Salvage& store, HostId host, routing::QueueId queue,
                           const std::function<void(routing::Change)>& keep);

}  // namespace storage::check
