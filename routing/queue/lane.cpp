#include "routing/queue/lane.hpp"

#include <algorithm>

namespace routing {
namespace {

// A chunk's bookkeeping, which counts for much when it holds a single message.
constexpr std::size_t chunk_overhead = sizeof(Chunk) + 64;

// A chunk is in memory from its first deadline to its last, or is read again for each. So one with
// many is kept small.
constexpr std::size_t max_scattered_chunk_bytes = 4 * kib;
constexpr Duration same_deadline = std::chrono::milliseconds{10};

constexpr Sequence longest_sorted_run = 8192;

std::uint32_t first_ready_in(const Chunk& chunk) {
  std::uint32_t index = chunk.ready_from;
  while (chunk.slots[index].state != SlotState::ready) ++index;
  return index;
}

std::size_t memory_of(const Slot& slot) { return slot.message->footprint() + sizeof(Slot); }

}  // namespace

Lane::Lane(ShelfState& shelf, LaneId id, Sequence start) : shelf_(shelf), id_(id), next_(start) {}

Lane::Lane(ShelfState& shelf, const LaneSummary& summary)
    : shelf_(shelf),
      id_(summary.lane),
      next_(summary.next),
      ready_(summary.messages),
      persistent_(summary.messages),
      mark_(std::min(summary.delivery_mark, summary.next)),
      sorted_until_(summary.next),
      has_summary_(true),
      has_durable_deadlines_(summary.has_deadlines),
      absent_(summary.messages.count),
      absent_since_(summary.oldest),
      holes_(summary.holes) {
  shelf_.ready += ready_;
  set_loaded_until(summary.head);
  if (summary.has_deadlines) shelf_.deadlines.left_on_disk({overdue, 0, 0});
}

std::optional<Slot> Lane::oldest() const {
  if (!chunks_.empty() && chunks_.begin()->first < loaded_until_) {
    return chunks_.begin()->second.first_unsettled();
  }
  return absent_ == 0 ? std::nullopt : std::optional{Slot{{}, absent_since_}};
}

Sequence Lane::ready_from() const {
  if (with_ready_.empty()) return std::min(loaded_until_, next_);
  return std::min(loaded_until_, with_ready_.begin()->first + first_ready_in(*with_ready_.begin()));
}

Place Lane::append(Slot&& fresh, Space space, CommitId visible_after) {
  if (id_ == delayed_lane && next_ >= sorted_until_ + longest_sorted_run) sort_newest();
  Chunk& chunk = chunk_with_room(*fresh.message, space, fresh.expires_at);
  const Slot& slot = chunk.slots.emplace_back(std::move(fresh));
  const amqp::MessageRef& message = slot.message;
  ++next_;
  open_bytes_ += message->footprint();
  chunk.visible_after = std::max(chunk.visible_after, visible_after);
  charge(chunk, slot);
  const Place place{&chunk, static_cast<std::uint32_t>(chunk.slots.size() - 1)};
  make_ready(chunk, place.index);

  if (space == Space::durable) {
    persistent_ += slot.tally();
    journal().add_bytes(message->footprint());
    changed(chunk);
  }
  return place;
}

void Lane::sort_newest() {
  std::vector<Place> places;
  for (auto entry = chunks_.lower_bound(sorted_until_); entry != chunks_.end(); ++entry) {
    for (Place place{&entry->second, 0}; place.index < place.chunk->slots.size(); ++place.index) {
      if (place.slot().state == SlotState::ready) places.push_back(place);
    }
  }
  const auto due = [](Place place) { return place.slot().expires_at; };
  if (!std::ranges::is_sorted(places, {}, due)) {
    std::ranges::stable_sort(places, {}, due);
    sorted_until_ = next_ + places.size();
    open_ = nullptr;
    for (const Place place : places) {
      const Space space = place.chunk->space;
      if (space == Space::durable) journal().remove_bytes(place.slot().message->footprint());
      append(Slot{place.slot()}, space, {});
      settle(place);
    }
  }
  sorted_until_ = next_;
  open_ = nullptr;
}

Chunk& Lane::chunk_with_room(const amqp::Message& message, Space space, WallTime expires_at) {
  const bool large = message.large_body() != nullptr;
  const bool scattered =
      open_ != nullptr && abs(expires_at - open_->slots.front().expires_at) > same_deadline;
  if (open_ == nullptr || open_->space != space || large || open_->has_large_body ||
      open_->slots.size() == max_chunk_messages ||
      open_bytes_ + message.footprint() >
          (scattered ? max_scattered_chunk_bytes : max_chunk_bytes)) {
    open_ = &chunks_.try_emplace(chunks_.end(), next_, *this, id_, next_, space)->second;
    open_->has_large_body = large;
    open_bytes_ = 0;
  }
  return *open_;
}

Place Lane::head() {
  if (with_ready_.empty() || with_ready_.begin()->first >= loaded_until_) return {};
  Chunk& chunk = *with_ready_.begin();
  chunk.ready_from = first_ready_in(chunk);
  oldest_enqueued_at_ = chunk.slots[chunk.ready_from].enqueued_at;
  return {&chunk, chunk.ready_from};
}

CommitId Lane::clearance(Place place) {
  const Chunk& chunk = *place.chunk;
  if (chunk.space == Space::spill) return chunk.visible_after;

  if (mark_.keep_ahead_of(place.sequence(), journal())) {
    summary_changed();
    if (chunk.stored) journal().hurry(journal().pending());
  }
  // A chunk that is not yet written will be in the same batch as the mark.
  if (!chunk.stored) return chunk.visible_after;
  return std::max(chunk.visible_after, mark_.covering(place.sequence(), journal()));
}

bool Lane::hold(Place place) {
  Slot& slot = place.slot();
  leave_ready(*place.chunk, slot);
  slot.state = SlotState::held;
  ++place.chunk->held;
  ++held_;
  shelf_.held += slot.tally();
  held_until_ = std::max(held_until_, place.sequence() + 1);
  return mark_.deliver(place.sequence());
}

void Lane::restore(Place place) {
  Slot& slot = place.slot();
  --place.chunk->held;
  --held_;
  shelf_.held -= slot.tally();
  make_ready(*place.chunk, place.index);
  if (slot.returns > 0 || slot.doom != DeathReason::none) changed(*place.chunk);
}

void Lane::settle(Place place) {
  Chunk& chunk = *place.chunk;
  Slot& slot = place.slot();
  if (slot.state == SlotState::ready) {
    leave_ready(chunk, slot);
  } else {
    --chunk.held;
    --held_;
    shelf_.held -= slot.tally();
  }
  slot.state = SlotState::settled;
  chunk.settled.set(place.index);
  if (slot.message) {
    refund(chunk, memory_of(slot));
    shelf_.resident -= slot.tally();
    slot.message.reset();
  }
  if (chunk.space == Space::durable) persistent_ -= slot.tally();

  changed(chunk);
  if (chunk.ready == 0 && chunk.held == 0) remove(chunk);
}

void Lane::purge() {
  // Chunks up to the last held message stay, and lose their ready messages one by one.
  Sequence spared_until = 0;
  if (held_ > 0) {
    auto last = chunks_.lower_bound(held_until_);
    while ((--last)->second.held == 0) {
    }
    spared_until = last->second.end();
  }
  while (!with_ready_.empty() && with_ready_.begin()->first < spared_until) settle(head());
  if (ready_.count > 0) drop_from(spared_until);
}

void Lane::erase() {
  drop_from(0);
  held_ = 0;
  summary_is_stale_ = false;
  if (has_summary_) journal().record(Space::durable, DeleteLane{shelf_.queue, id_});
}

void Lane::outlast(const Lane& ended) {
  if (ended.next_ > next_) open_ = nullptr;
  next_ = std::max(next_, ended.next_);
  if (ended.has_summary_) summary_changed();
}

void Lane::record_deliveries() {
  if (mark_.draw_back(journal())) summary_changed();
}

void Lane::make_ready(Chunk& chunk, std::uint32_t index) {
  Slot& slot = chunk.slots[index];
  slot.state = SlotState::ready;
  chunk.is_plain = chunk.is_plain && slot.is_plain();
  if (chunk.ready++ == 0) with_ready_.insert(with_ready_.end(), chunk);
  chunk.ready_from = std::min(chunk.ready_from, index);
  oldest_enqueued_at_ =
      ready_.count == 0 ? slot.enqueued_at : std::min(oldest_enqueued_at_, slot.enqueued_at);
  ready_ += slot.tally();
  shelf_.ready += slot.tally();
  shelf_.deadlines.watch(chunk, slot.deadline());
}

void Lane::leave_ready(Chunk& chunk, const Slot& slot) {
  if (--chunk.ready == 0) chunk.ready_link.unlink();
  ready_ -= slot.tally();
  shelf_.ready -= slot.tally();
}

void Lane::charge(Chunk& chunk, const Slot& slot) {
  std::size_t bytes = memory_of(slot);
  if (chunk.memory == 0) {
    filled_.insert(filled_.end(), chunk);
    shelf_.lowest_filled = std::min(shelf_.lowest_filled, id_);
    bytes += chunk_overhead;
  }
  chunk.memory += bytes;
  shelf_.memory.charge(bytes);
  shelf_.resident += slot.tally();
}

void Lane::refund(Chunk& chunk, std::size_t bytes) {
  if (chunk.memory <= bytes + chunk_overhead) {
    chunk.filled_link.unlink();
    bytes = chunk.memory;
  }
  chunk.memory -= bytes;
  shelf_.memory.refund(bytes);
}

void Lane::forget_messages(Chunk& chunk) {
  if (chunk.memory == 0) return;
  for (Slot& slot : chunk.slots) {
    if (slot.message) shelf_.resident -= slot.tally();
    slot.message.reset();
  }
  refund(chunk, chunk.memory);
}

void Lane::changed(Chunk& chunk) {
  // A transient chunk is written only when it is evicted.
  if (chunk.changed_link.is_linked() || (chunk.space == Space::spill && !chunk.stored)) return;
  changed_.push_back(chunk);
  if (chunk.space == Space::durable) {
    summary_changed();
  } else {
    journal().record_later(Space::spill, writer_);
  }
}

void Lane::summary_changed() {
  summary_is_stale_ = true;
  journal().record_later(Space::durable, writer_);
}

}  // namespace routing
