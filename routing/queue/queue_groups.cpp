// How a queue with message groups finds the next message to hand out.

#include "routing/queue/queue.hpp"

namespace routing {

Groups& Queue::groups() {
  if (!groups_) groups_ = std::make_unique<Groups>(context_, definition_.id, ready_);
  return *groups_;
}

std::optional<GroupId> Queue::group_in(const Slot& slot) const {
  return options_.has_groups ? group_of(*slot.message) : std::nullopt;
}

Place Queue::next_among_groups() {
  for (bool line_waits = false;;) {
    const bool is_empty = ready_.ready().count == 0;
    const bool is_at_limit = !is_empty && groups_->is_stalled(ready_.top_lane().id());
    const bool has_line = !line_waits && !is_empty && !is_at_limit;
    Lane* const free = groups_->free_lane_before(has_line ? ready_.top_lane().id() : 0);
    if (free == nullptr && !has_line) return is_at_limit ? next_past_limit() : Place{};

    Backlog& source = free == nullptr ? ready_ : groups_->blocked();
    const Place place = free == nullptr ? source.head() : source.head_of(*free);
    Head head = examine(source, place);
    if (head == Head::deliverable && free == nullptr) head = sort_by_group(place);
    if (head == Head::deliverable) return place;
    // Only a long wait lets the groups of a lower priority pass.
    if (head == Head::comes || (head == Head::waits && free != nullptr)) return {};
    line_waits = line_waits || head == Head::waits;
  }
}

Queue::Head Queue::sort_by_group(Place place) {
  const std::optional<GroupId> id = group_in(place.slot());
  if (!id || groups_->is_leader(place.position())) return Head::deliverable;
  const Groups::Verdict verdict = groups_->judge(*id);
  if (verdict == Groups::Verdict::deliver) return Head::deliverable;
  if (verdict == Groups::Verdict::wait_at_limit) {
    wait_at_group_limit(place.lane().id());
    return Head::waits;
  }
  if (!has_fuel()) return Head::comes;
  if (!has_room_to_move(ready_)) return Head::waits;
  block(place, *id);
  return Head::gone;
}

void Queue::wait_at_group_limit(LaneId lane) {
  groups_->stall(lane);
  // Other queues may give back memory, and do not say so.
  look_again_soon();
  if (!group_limit_warning_.is_due(context_.now.steady)) return;
  context_.warnings.push_back(fmt::format(
      "{} has as many message groups under way as it may, so further messages wait until some are "
      "done (logged once a minute)",
      describe()));
}

// It leaves as if delivered. So it can go out from its new lane before the move is committed, and
// is still flagged if a crash undoes that.
void Queue::block(Place place, GroupId id) {
  const Slot& slot = place.slot();
  // A group's lane is not watched for the queue's TTL, so the message takes that with it.
  Slot moved{slot.message, slot.enqueued_at, deadline_of(slot), slot.body_size, slot.returns};
  const Space space = place.chunk->space;
  const std::uint8_t priority = priority_of(place.lane().id());
  --context_.fuel;
  context_.use_disk_for_move(slot.message->copied_bytes());
  watch_deadline(moved.expires_at);

  const bool was_delivered = place.lane().hold(place);
  ready_.read_ahead_of(place);
  place.lane().settle(place);
  groups_->block(id, priority, std::move(moved), space, was_delivered);
}

// The groups that fill the limit may be led by messages that wait in lower lanes.
Place Queue::next_past_limit() {
  for (auto& [id, lane] : ready_.lanes()) {
    if (lane.ready() == 0 || groups_->is_stalled(id)) continue;
    const Place place = ready_.head_of(lane);
    const Head head = examine(ready_, place);
    // Either wakes the queue again, and the first has ended the stalls.
    if (head == Head::gone || head == Head::comes) break;
    if (head == Head::waits) continue;
    if (groups_->is_leader(place.position()) || !group_in(place.slot())) return place;
    groups_->stall(id);
  }
  return {};
}

// True if a message may be delivered without any other being settled first.
bool Queue::has_next_among_groups() {
  return groups_->has_free_lane() || std::ranges::any_of(ready_.lanes(), [&](const auto& entry) {
           return entry.second.ready() > 0 && !groups_->is_stalled(entry.first);
         });
}

}  // namespace routing
