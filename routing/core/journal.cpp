#include "routing/core/journal.hpp"

#include <algorithm>
#include <utility>

namespace routing {
namespace {

// How long changes that nobody waits for, such as acknowledgements, may stay in memory.
constexpr Duration longest_delay = std::chrono::milliseconds{50};
constexpr std::size_t large_batch = 2 * mib;
// Pages on their way are outside the memory budget.
constexpr std::size_t max_running_reads = 4;

}  // namespace

void Journal::record(Space space, Change change) {
  open_.list.push_back(std::move(change));
  open_bytes_ += sizeof(Change);
  touch(space);
}

std::optional<SteadyTime> Journal::cut_due(SteadyTime now) {
  if (!changed_ && !urgent_) return std::nullopt;
  if (!changed_since_) changed_since_ = now;
  if (open_bytes_ >= std::min(large_batch, byte_limit_ / 2) && has_room_for_batch()) return now;
  if (!in_flight_.empty()) return std::nullopt;
  return urgent_ ? now : *changed_since_ + longest_delay;
}

Changes Journal::cut() {
  in_flight_.push_back({pending(), open_bytes_});
  unwritten_bytes_ += std::exchange(open_bytes_, 0);
  changed_ = urgent_ = false;
  changed_since_.reset();
  return std::exchange(open_, {CommitId{static_cast<std::uint64_t>(pending()) + 1}, {}});
}

void Journal::committed(CommitId through) {
  CHECK_INVARIANT(committed_ <= through && through < pending());
  committed_ = through;
  while (!in_flight_.empty() && in_flight_.front().id <= through) {
    unwritten_bytes_ -= in_flight_.front().bytes;
    in_flight_.pop_front();
  }
  while (waiting_.ring_one(through)) {
  }
}

void Journal::read(Read request, CommitId after) {
  hurry(after);
  reads_.push_back({std::move(request), after});
}

void Journal::take_reads(std::vector<Read>& out) {
  while (!reads_.empty() && reads_running_ < max_running_reads &&
         is_committed(reads_.front().after)) {
    out.push_back(std::move(reads_.front().request));
    reads_.pop_front();
    ++reads_running_;
  }
}

}  // namespace routing
