#include <algorithm>
#include <iterator>

#include "routing/queue/lane.hpp"

namespace routing {
namespace {

// A purge deletes this many chunks by name; more are left to the store's sweeper.
constexpr std::ptrdiff_t most_deleted_at_once = 32;

}  // namespace

void Lane::write_changes() {
  if (id_ == delayed_lane) sort_newest();
  // The store takes keys faster in order.
  changed_.sort(ByMember<&Chunk::first>{});
  while (!changed_.empty()) write(changed_.front());
  if (summary_is_stale_) write_summary();
}

void Lane::write(Chunk& chunk) {
  chunk.changed_link.unlink();
  if (open_ == &chunk) open_ = nullptr;
  if (!chunk.stored) {
    journal().record(chunk.space, PutChunk{chunk.space, key_of(chunk), chunk.slots});
    has_spilled_ = has_spilled_ || chunk.space == Space::spill;
  }
  write_state(chunk);
  chunk.stored = true;

  const WallTime deadline = chunk.is_plain ? never : earliest_deadline(chunk.slots);
  if (deadline == chunk.indexed_deadline) return;
  journal().record(chunk.space,
                   MoveDeadline{chunk.space, key_of(chunk), chunk.indexed_deadline, deadline});
  chunk.indexed_deadline = deadline;
  has_durable_deadlines_ = has_durable_deadlines_ || chunk.space == Space::durable;
}

void Lane::write_state(Chunk& chunk) {
  PutChunkState state{chunk.space, key_of(chunk), chunk.settled, {}};
  for (std::size_t index = 0; index < chunk.slots.size() && !chunk.is_plain; ++index) {
    const Slot& slot = chunk.slots[index];
    if (slot.state != SlotState::settled && (slot.returns > 0 || slot.doom != DeathReason::none)) {
      state.returned.push_back({static_cast<std::uint8_t>(index), slot.returns, slot.doom});
    }
  }
  // What is settled before a chunk is written is left out of the chunk itself.
  if (!chunk.stored && state.returned.empty()) return;
  chunk.has_stored_state = true;
  journal().record(chunk.space, std::move(state));
}

void Lane::write_summary() {
  const Sequence first = first_sequence();
  std::erase_if(holes_, [&](SequenceRange hole) { return hole.to <= first; });
  if (persistent_.count == 0) has_durable_deadlines_ = false;
  journal().record(Space::durable, PutLane{{shelf_.queue, id_, first, next_, mark_.to_store(),
                                            persistent_, has_durable_deadlines_,
                                            oldest().value_or(Slot{}).enqueued_at, holes_}});
  summary_is_stale_ = false;
  has_summary_ = true;
}

Sequence Lane::first_sequence() const {
  return std::min(loaded_until_, chunks_.empty() ? next_ : chunks_.begin()->first);
}

void Lane::remove(Chunk& chunk) {
  if (chunk.stored) {
    journal().record(chunk.space, DeleteChunk{chunk.space, key_of(chunk), chunk.has_stored_state,
                                              chunk.has_large_body});
    if (chunk.indexed_deadline != never) {
      journal().record(chunk.space,
                       MoveDeadline{chunk.space, key_of(chunk), chunk.indexed_deadline, never});
    }
    if (chunk.first >= loaded_until_) readable_after_ = journal().pending();
  }
  unload(chunk);
}

void Lane::unload(Chunk& chunk) {
  if (read_ && chunk.first >= std::min(loaded_until_, read_->loaded_until)) {
    read_->released.insert(chunk.first);
  }
  if (open_ == &chunk) open_ = nullptr;
  forget_messages(chunk);
  chunks_.erase(chunks_.find(chunk.first));
}

void Lane::drop_from(Sequence from) {
  const SequenceRange range{std::max(from, first_sequence()), next_};
  const auto dropped = chunks_.lower_bound(from);
  const bool by_name = absent_ == 0 && std::count_if(dropped, chunks_.end(), [](const auto& entry) {
                                         return entry.second.stored;
                                       }) <= most_deleted_at_once;
  for (auto entry = dropped; entry != chunks_.end();) {
    Chunk& chunk = (entry++)->second;
    by_name ? remove(chunk) : unload(chunk);
  }
  if (!by_name) {
    if (has_summary_) {
      journal().record(Space::durable, Discard{Space::durable, shelf_.queue, id_, range});
    }
    if (has_spilled_) {
      journal().record(Space::spill, Discard{Space::spill, shelf_.queue, id_, range});
    }
    add_hole(range);
  }

  if (has_summary_ || persistent_.count > 0) summary_changed();
  recount();
}

// Takes the counts from the chunks in memory, once there are no others.
void Lane::recount() {
  absent_ = 0;
  loaded_until_ = all_loaded;
  shelf_.ready -= std::exchange(ready_, {});
  persistent_ = {};
  for (const auto& [first, chunk] : chunks_) {
    for (const Slot& slot : chunk.slots) {
      if (slot.state == SlotState::settled) continue;
      if (slot.state == SlotState::ready) ready_ += slot.tally();
      if (chunk.space == Space::durable) persistent_ += slot.tally();
    }
  }
  shelf_.ready += ready_;
}

void Lane::add_hole(SequenceRange hole) {
  // Holes with no chunk left between them become one, so repeated purges add nothing.
  while (!holes_.empty() && chunks_.lower_bound(holes_.back().from) == chunks_.end()) {
    hole.from = std::min(hole.from, holes_.back().from);
    holes_.pop_back();
  }
  holes_.push_back(hole);
}

bool Lane::is_in_hole(Sequence first) const {
  const auto hole = std::ranges::upper_bound(holes_, first, {}, &SequenceRange::to);
  return hole != holes_.end() && hole->from <= first;
}

std::size_t Lane::evict() {
  // Messages that are out with a consumer are seldom needed again; then come the newest.
  return evict(filled_.begin()->ready == 0 ? *filled_.begin() : *filled_.rbegin());
}

std::size_t Lane::evict(Chunk& chunk) {
  const std::size_t written = chunk.stored ? 0 : chunk.memory;
  journal().add_bytes(written);
  if (!chunk.stored || chunk.changed_link.is_linked()) write(chunk);
  readable_after_ = journal().pending();
  last_read_ = {};

  if (held_ > 0 && chunk.first < held_until_) {
    forget_messages(chunk);
    return written;
  }
  absent_ += chunk.ready;
  if (chunk.first < loaded_until_) {
    loaded_until_ = read_ahead_from_ = chunk.first;
    absent_since_ = chunk.first_unsettled().enqueued_at;
  }
  if (chunk.indexed_deadline != never) {
    shelf_.deadlines.left_on_disk({chunk.indexed_deadline, id_, chunk.first});
  }
  unload(chunk);
  return written;
}

Chunk* Lane::chunk_from(Sequence& from) {
  const auto found = chunks_.lower_bound(from);
  const Sequence found_at = found == chunks_.end() ? next_ : found->first;
  Sequence unsure = past_holes(std::max(from, loaded_until_));
  if (last_read_.from <= unsure && unsure < last_read_.to) unsure = past_holes(last_read_.to);
  from = std::min(unsure, found_at);
  return from == found_at && found != chunks_.end() ? &found->second : nullptr;
}

SequenceRange Lane::range_from(Sequence from) const {
  const auto hole = std::ranges::upper_bound(holes_, from, {}, &SequenceRange::from);
  return {from, hole == holes_.end() ? next_ : hole->from};
}

CommitId Lane::begin_read() {
  read_ = ReadUnderWay{loaded_until_, {}};
  return readable_after_;
}

bool Lane::accept(LoadedChunk&& loaded) {
  const Sequence first = loaded.key.first;
  if (const auto found = chunks_.find(first); found != chunks_.end()) {
    Chunk& chunk = found->second;
    CHECK_INVARIANT(chunk.slots.size() == loaded.slots.size());
    for (std::size_t index = 0; index < chunk.slots.size(); ++index) {
      Slot& slot = chunk.slots[index];
      if (slot.state == SlotState::settled || slot.message) continue;
      slot.message = std::move(loaded.slots[index].message);
      charge(chunk, slot);
    }
  } else if (read_ && first >= std::max(loaded_until_, read_->loaded_until) &&
             !read_->released.contains(first) && !is_in_hole(first)) {
    if (!has_counted(loaded)) return false;
    adopt(std::move(loaded));
    set_loaded_until(loaded_until_);
  }
  return true;
}

bool Lane::accept_range(SequenceRange covered, std::vector<LoadedChunk>&& chunks) {
  CHECK_INVARIANT(read_.has_value());
  // The page cannot vouch for a chunk that left memory while it was being read, nor for what
  // follows.
  if (const auto released = read_->released.lower_bound(covered.from);
      released != read_->released.end()) {
    covered.to = std::min(covered.to, *released);
  }
  for (LoadedChunk& loaded : chunks) {
    if (!accept(std::move(loaded))) return false;
  }
  last_read_ = covered;

  if (loaded_until_ < covered.from || loaded_until_ >= covered.to) return true;
  read_ahead_from_ = loaded_until_;
  set_loaded_until(covered.to);
  if (auto after = chunks_.lower_bound(covered.to); after != chunks_.begin()) {
    absent_since_ = std::max(absent_since_, (--after)->second.slots.back().enqueued_at);
  }
  if (absent_ > 0 && loaded_until_ >= next_) give_up_on_absent();
  return true;
}

// False if the store contradicts itself.
bool Lane::has_counted(const LoadedChunk& loaded) const {
  const std::uint64_t unsettled =
      loaded.slots.size() - std::ranges::count(loaded.slots, SlotState::settled, &Slot::state);
  return unsettled > 0 && unsettled <= absent_ && loaded.key.first < next_ &&
         loaded.slots.size() <= next_ - loaded.key.first;
}

void Lane::adopt(LoadedChunk&& loaded) {
  Chunk& chunk = chunks_.try_emplace(loaded.key.first, *this, id_, loaded.key.first, loaded.space)
                     .first->second;
  chunk.slots = std::move(loaded.slots);
  chunk.stored = true;
  chunk.has_stored_state = loaded.has_state;
  for (std::size_t index = 0; index < chunk.slots.size(); ++index) {
    const Slot& slot = chunk.slots[index];
    chunk.settled.set(index, slot.state == SlotState::settled);
    if (slot.state == SlotState::settled) continue;
    chunk.is_plain = chunk.is_plain && slot.is_plain();
    ++chunk.ready;
    chunk.has_large_body = slot.message->large_body() != nullptr;
    charge(chunk, slot);
  }
  absent_ -= chunk.ready;
  with_ready_.insert(chunk);
  chunk.indexed_deadline = earliest_deadline(chunk.slots);
  shelf_.deadlines.watch(chunk, chunk.indexed_deadline);
}

Sequence Lane::past_holes(Sequence sequence) const {
  for (const SequenceRange hole : holes_) {
    if (hole.from <= sequence && sequence < hole.to) sequence = hole.to;
  }
  return sequence;
}

void Lane::set_loaded_until(Sequence sequence) {
  loaded_until_ = absent_ == 0 ? all_loaded : past_holes(sequence);
}

// The store has lost chunks that the summary counts. Say so, and serve the rest.
void Lane::give_up_on_absent() {
  shelf_.context.warnings.push_back(
      fmt::format("the data directory is damaged: {} messages of the queue with id {} are missing",
                  absent_, static_cast<std::uint64_t>(shelf_.queue)));
  recount();
  if (has_summary_) summary_changed();
}

}  // namespace routing
