#include "routing/queue/backlog.hpp"

#include <algorithm>

namespace routing {
namespace {

constexpr Duration read_ahead_of_time = std::chrono::milliseconds{20};

}  // namespace

Backlog::Backlog(Context& context, QueueId queue, Shelf shelf)
    : state_{context, queue, {context.memory, [this] { return evict(); }}, {}, {}, {}, {}}, shelf_(shelf) {}

void Backlog::recover(const LaneSummary& summary) {
  note_ready(lanes_.try_emplace(summary.lane, state_, summary).first->second);
}

Tally Backlog::persistent() const {
  Tally sum;
  for (const auto& [id, lane] : lanes_) sum += lane.persistent();
  return sum;
}

std::optional<Slot> Backlog::oldest() const {
  std::optional<Slot> found;
  for (const auto& [id, lane] : lanes_) {
    auto slot = lane.oldest();
    if (slot && (!found || slot->enqueued_at < found->enqueued_at)) found = std::move(slot);
  }
  return found;
}

std::uint64_t Backlog::ready_in(LaneId lane) const {
  const auto found = lanes_.find(lane);
  return found == lanes_.end() ? 0 : found->second.ready();
}

Lane& Backlog::lane_for(LaneId id) {
  // The sweeper may have yet to remove chunks of a retired lane, so their numbers are not reused.
  const auto first = lanes_.find(first_blocked_lane);
  const Sequence start = first == lanes_.end() ? 0 : first->second.next();
  return lanes_.try_emplace(id, state_, id, start).first->second;
}

// The first lane stays, to remember how far the others have counted.
void Backlog::retire(LaneId id) {
  const auto found = lanes_.find(id);
  if (id == first_blocked_lane || found == lanes_.end()) return;
  Lane& lane = found->second;
  CHECK_INVARIANT(lane.is_empty() && !reading_);
  lane_for(first_blocked_lane).outlast(lane);
  lane.erase();
  if (top_ == &lane) top_ = &std::next(found)->second;
  lanes_.erase(found);
}

Place Backlog::append(LaneId id, Slot&& slot, Space space, CommitId visible_after) {
  Lane& lane = top_ != nullptr && top_->id() == id ? *top_ : lane_for(id);
  note_ready(lane);
  return lane.append(std::move(slot), space, visible_after);
}

void Backlog::purge() {
  for (auto& [id, lane] : lanes_) lane.purge();
}

void Backlog::erase() {
  failed_read_.reset();
  for (auto& [id, lane] : lanes_) lane.erase();
}

void Backlog::restore(Place place) {
  place.lane().restore(place);
  note_ready(place.lane());
}

Lane& Backlog::top_lane() {
  while (top_->ready() == 0) top_ = &lanes_.upper_bound(top_->id())->second;
  return *top_;
}

Place Backlog::head_of(Lane& lane) {
  const Place place = lane.head();
  if (!place) read_from(lane, lane.first_unloaded());
  return place;
}

Chunk* Backlog::chunk_from(Lane& lane, Sequence& from) {
  const Sequence asked = from;
  Chunk* const chunk = lane.chunk_from(from);
  if (chunk == nullptr && from == asked && from < lane.next()) read_from(lane, from);
  return chunk;
}

Chunk* Backlog::due_chunk() {
  const WallTime now = state_.context.now.wall;
  Chunk* const chunk = state_.deadlines.first_if_in_memory();
  if (chunk != nullptr && chunk->due.deadline <= now) return chunk;

  if (state_.deadlines.first_on_disk() <= now && !reading_) {
    CommitId after{};
    for (auto& [id, lane] : lanes_) after = std::max(after, lane.begin_read());
    ReadDue due{state_.deadlines.begin_read(), now, shelf_};
    // Runs of delayed messages are merged, so most chunks that are due are half through already.
    if (shelf_ == Shelf::waiting) {
      due.through += read_ahead_of_time;
      due.in_memory = state_.deadlines.in_memory_through(due.through);
    }
    start_read(std::move(due), after);
  }
  return nullptr;
}

void Backlog::review_deadlines(Chunk& chunk) {
  WallTime earliest = never;
  for (const Slot& slot : chunk.slots) {
    if (slot.state == SlotState::ready) earliest = std::min(earliest, slot.deadline());
  }
  DeadlineIndex::forget(chunk);
  state_.deadlines.watch(chunk, earliest);
}

WallTime Backlog::next_deadline() {
  const Chunk* const chunk = state_.deadlines.first_if_in_memory();
  return std::min(chunk == nullptr ? never : chunk->due.deadline,
                  reading_ ? never : state_.deadlines.first_on_disk());
}

bool Backlog::accept(Page&& page, const std::function<std::string()>& describe) {
  const Read read = page.read;
  std::string failure = std::move(page.failure);
  if (failure.empty() && !absorb(std::move(page)))
    failure = "its summary disagrees with its messages";
  if (failure.empty()) {
    failed_read_.reset();
    return true;
  }
  if (!failed_read_) failed_read_ = std::make_unique<FailedRead>(state_.context, read);
  failed_read_->note_failure(describe(), failure);
  return false;
}

bool Backlog::absorb(Page&& page) {
  if (const auto* asked = std::get_if<ReadRange>(&page.read.what)) {
    Lane& lane = lanes_.at(asked->lane);
    if (!lane.accept_range({asked->range.from, page.reached}, std::move(page.chunks))) return false;
    lane.end_read();
  } else {
    for (LoadedChunk& chunk : page.chunks) {
      const auto lane = lanes_.find(chunk.key.lane);
      // What a retired lane has left to the sweeper.
      if (lane == lanes_.end() && shelf_ == Shelf::blocked) continue;
      if (lane == lanes_.end() || !lane->second.accept(std::move(chunk))) return false;
    }
    state_.deadlines.end_read(page.next_due);
    for (auto& [id, lane] : lanes_) lane.end_read();
  }
  reading_ = false;
  return true;
}

void Backlog::read_from(Lane& lane, Sequence from) {
  if (!reading_) start_read(ReadRange{lane.id(), lane.range_from(from)}, lane.begin_read());
}

void Backlog::start_read(Read::What what, CommitId after) {
  reading_ = true;
  Context& context = state_.context;
  // Blocked lanes are all served side by side, so each keeps a page in memory.
  const std::size_t shares =
      shelf_ == Shelf::blocked && std::holds_alternative<ReadRange>(what) ? lanes_.size() : 1;
  context.journal.read({state_.queue, std::move(what), context.memory.page_size() / shares}, after);
}

std::size_t Backlog::evict() {
  if (shelf_ == Shelf::waiting) {
    if (const auto delayed = lanes_.find(delayed_lane); delayed != lanes_.end()) {
      delayed->second.sort_newest();
    }
    if (Chunk* const latest = state_.deadlines.last_in_memory()) return latest->lane.evict(*latest);
  }
  const auto lowest =
      std::find_if(std::reverse_iterator{lanes_.upper_bound(state_.lowest_filled)}, lanes_.rend(),
                   [](const auto& entry) { return entry.second.has_evictable(); });
  state_.lowest_filled = lowest->first;
  return lowest->second.evict();
}

}  // namespace routing
