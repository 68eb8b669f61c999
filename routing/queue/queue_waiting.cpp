// Messages that wait for a time: delayed ones, and those that have come back to a queue with
// backoff.
//
// They are a backlog of their own, so they are stored, evicted and purged as others are. A message
// changes shelves within one turn, and so within one batch.

#include <algorithm>

#include "routing/core/mixing.hpp"
#include "routing/intake.hpp"
#include "routing/queue/queue.hpp"

namespace routing {

Position Queue::put_off(LaneId lane, Slot slot, Space space, WallTime due) {
  slot.expires_at = due;
  watch_deadline(due);
  return shelf(Shelf::waiting).append(lane, std::move(slot), space, {}).position();
}

void Queue::back_off(Place place) {
  const Slot& slot = place.slot();
  const std::uint64_t chance = mix(mix(context_.settings.seed + ++context_.backoffs));
  // A policy may have ended the backoff while the message waited for its bytes.
  const Duration wait =
      options_.backoff ? options_.backoff->wait(slot.returns, chance) : Duration{};
  Slot moved{slot.message, slot.enqueued_at, slot.expires_at, slot.body_size, slot.returns};
  // Its time to live runs on, and it must not outstay that.
  const WallTime expired_from = std::min(deadline_of(moved), never - Duration{1}) + Duration{1};
  context_.use_disk_for_move(slot.message->copied_bytes());
  const Space space = place.chunk->space;
  const Position to = put_off(retrying_lane, std::move(moved), space,
                              std::min(context_.now.wall + wait, expired_from));
  if (groups_) groups_->note_moved(place.position(), to, space, group_in(slot));
  // It counts towards the length limits again.
  wake();
}

void Queue::release_due() {
  while (Chunk* const chunk = waiting_->due_chunk()) {
    if (!release_earliest_in(*chunk)) return;
  }
  watch_deadline(waiting_->next_deadline());
}

// Only those of one deadline, since the next may be in another chunk.
bool Queue::release_earliest_in(Chunk& chunk) {
  const WallTime due = chunk.due.deadline;
  for (std::uint32_t index = chunk.ready_from; index < chunk.slots.size(); ++index) {
    const Slot& slot = chunk.slots[index];
    if (slot.state != SlotState::ready || slot.expires_at != due) continue;
    if (!has_fuel() || !has_room_to_move(*waiting_)) return false;
    --context_.fuel;
    const bool chunk_ends = chunk.ready == 1;
    end_wait({&chunk, index});
    if (chunk_ends) return true;
  }
  waiting_->review_deadlines(chunk);
  return true;
}

void Queue::end_wait(Place place) {
  const Slot& waited = place.slot();
  const Space space = place.chunk->space;
  const bool is_retry = place.lane().id() == retrying_lane;
  Traits traits = traits_of(*waited.message);
  // Retries come in no order of age, which the queue's own TTL relies on.
  if (is_retry) traits.ttl = std::min(traits.ttl, options_.message_ttl);

  Slot slot = make_slot(waited.message, is_retry ? waited.enqueued_at : context_.now.wall, traits);
  slot.returns = waited.returns;
  // Were a crash to undo the move after a delivery, `redelivered` would be wrongly false. With a
  // TTL of 0 it cannot wait for the commit, so one that was due before this start has had its
  // chance.
  const bool waits = space == Space::durable && !expires_at_once(traits);
  if (expires_at_once(traits) && waited.expires_at <= context_.started_at) {
    slot.expires_at = slot.enqueued_at - Duration{1};
  }
  context_.use_disk_for_move(slot.message->copied_bytes());
  const Position from = place.position();
  const CommitId visible_after = waits ? context_.journal.pending() : CommitId{};
  place.lane().settle(place);
  if (!is_retry) return enqueue_ready(traits.priority, std::move(slot), space, visible_after);

  const LaneId lane = ready_lane(std::min(traits.priority, options_.max_priority), true);
  const Position to = append_to_lane(lane, std::move(slot), space, visible_after);
  if (groups_) groups_->note_moved(from, to, space, std::nullopt);
}

}  // namespace routing
