// How messages leave a queue undelivered: by expiry, overflow, rejection or the delivery limit.
//
// Each step that cannot be taken now has arranged for work() to run again: when the page has been
// read, when the disk has caught up or has room, or in the next turn.

#include <algorithm>

#include "routing/queue/queue.hpp"

namespace routing {
namespace {

constexpr Duration between_looks_for_room = std::chrono::milliseconds{250};

}  // namespace

WallTime Queue::expiry_of(const Slot& slot) const {
  if (options_.message_ttl == forever) return slot.expires_at;
  return std::min(slot.expires_at, slot.enqueued_at + options_.message_ttl);
}

WallTime Queue::deadline_of(const Slot& slot) const {
  return slot.doom == DeathReason::none ? expiry_of(slot) : overdue;
}

void Queue::watch_deadline(WallTime deadline) {
  if (deadline <= context_.now.wall) {
    wake();
  } else if (deadline != never) {
    context_.deadlines.set_no_later_than(deadline_alarm_, deadline);
  }
}

void Queue::expire() {
  // The queue's TTL runs out in the order of arrival, so only each lane's head need be watched.
  if (options_.message_ttl != forever) {
    for (auto& [id, lane] : ready_.lanes()) {
      if (expire_head(lane) && lane.ready() > 0) {
        watch_deadline(lane.oldest_enqueued_at() + options_.message_ttl);
      }
    }
  }
  expire_due(ready_);
  if (groups_) expire_due(groups_->blocked());
}

void Queue::expire_due(Backlog& source) {
  while (Chunk* const chunk = source.due_chunk()) {
    if (!expire_within(source, *chunk)) return;
  }
  watch_deadline(source.next_deadline());
}

bool Queue::expire_head(Lane& lane) {
  const WallTime enqueued_by = context_.now.wall - options_.message_ttl;
  while (lane.ready() > 0 && lane.oldest_enqueued_at() <= enqueued_by) {
    const Place place = ready_.head_of(lane);
    if (!place) return false;
    if (place.slot().enqueued_at <= enqueued_by && !try_to_kill(place, DeathReason::expired))
      return false;
  }
  return true;
}

bool Queue::expire_within(Backlog& source, Chunk& chunk) {
  for (std::uint32_t index = chunk.ready_from; index < chunk.slots.size(); ++index) {
    const Slot& slot = chunk.slots[index];
    if (slot.state != SlotState::ready || slot.deadline() > context_.now.wall) continue;
    const bool chunk_ends = chunk.ready + chunk.held == 1;
    if (!try_to_kill({&chunk, index}, DeathReason::expired)) return false;
    if (chunk_ends) return true;
  }
  source.review_deadlines(chunk);
  return true;
}

// Blocked messages came before those that are still in the line.
Backlog& Queue::shelf_to_trim() {
  if (groups_ && groups_->blocked().ready().count > 0) return groups_->blocked();
  return ready_.ready().count > 0 ? ready_ : *waiting_;
}

void Queue::trim() {
  trim_is_behind_ = false;
  if (options_.overflow != Overflow::drop_head || consumer_awaits_commit_) return;
  while (!options_.allows(length())) {
    // Messages that wait to be dead-lettered count as ready, and must not push others out.
    const Place place = may_have_doomed() ? Place{} : shelf_to_trim().head();
    if (!place || !try_to_kill(place, DeathReason::maxlen)) {
      trim_is_behind_ = true;
      return;
    }
  }
}

bool Queue::try_to_kill(Place place, DeathReason reason) {
  Backlog& source = shelf_at(place);
  if (const DeathReason doom = place.slot().doom; doom != DeathReason::none) reason = doom;
  if (!has_fuel() || (moves_on(reason) && !(has_room_to_move(source) && source.fetch(place)))) {
    return false;
  }
  --context_.fuel;
  source.read_ahead_of(place);
  kill(place, reason);
  return true;
}

bool Queue::has_fuel() {
  if (context_.fuel <= 0) wake();
  return context_.fuel > 0;
}

void Queue::look_again_soon() {
  context_.timeouts.set_no_later_than(room_alarm_, context_.now.steady + between_looks_for_room);
}

void Queue::look_again() {
  if (groups_) groups_->end_stalls();
  wake();
}

bool Queue::has_room_to_move(const Backlog& source) {
  Journal& journal = context_.journal;
  if (context_.allowances().disk_for_moves <= 0) {
    look_again_soon();
  } else if (journal.congested() || context_.is_overrun(source.memory())) {
    // The source's own messages are spared, or a large one would be read and evicted for ever.
    journal.await(commit_alarm_, journal.pending());
  } else if (context_.dead_letter_bytes_at_most > journal.limit()) {
    // Routing those first shows what they really take. The detour costs no fuel.
    if (!work_.link.is_linked()) ++context_.fuel;
    wake();
  } else {
    return true;
  }
  return false;
}

void Queue::kill_held(Place place, DeathReason reason) {
  if (!moves_on(reason) ||
      (place.slot().message && !may_have_doomed() && has_room_to_move(shelf_at(place)))) {
    kill(place, reason);
    return;
  }
  // It was evicted, must not overtake one that was, or has no room. It waits in its place, overdue,
  // and its fate is stored with it.
  place.slot().doom = reason;
  restore(place);
}

bool Queue::is_still_dead_lettering(Task& retry) {
  // The wait for a damaged queue would never end.
  if (!may_have_doomed() || check_readable()) return false;
  // A broker that stops will not finish them, so the method is dropped with its connection.
  if (!context_.stopping) waiters_.add(retry);
  return true;
}

void Queue::send_dead_letter(const amqp::MessageRef& message, DeathReason reason) {
  type_stats().dead_letters.add(static_cast<DeathStat>(reason), context_.now.steady);
  context_.dead_letters.push_back({shared_from_this(), message, reason});
  context_.dead_letter_bytes_at_most +=
      (message->copied_bytes() + sizeof(Slot)) * context_.queue_count;
}

void Queue::kill(Place place, DeathReason reason) {
  if (reason == DeathReason::retry) {
    back_off(place);
  } else if (options_.dead_letter_exchange) {
    send_dead_letter(place.slot().message, reason);
  } else if (reason == DeathReason::delivery_limit) {
    // Unlike the other reasons, this one can strike by default.
    count_dropped_dead_letter(
        "it has reached its delivery limit, and the queue has no dead-letter exchange");
  }
  settle_in_lane(place);
}

void Queue::count_dropped_dead_letter(std::string_view why) {
  ++dead_letters_dropped_;
  type_stats().dead_letters.add(DeathStat::dropped, context_.now.steady);
  if (!dropped_warning_.is_due(context_.now.steady)) return;
  context_.warnings.push_back(
      fmt::format("dropped a dead letter from {}: {} ({} so far; logged once a minute)", describe(),
                  why, dead_letters_dropped_));
}

}  // namespace routing
