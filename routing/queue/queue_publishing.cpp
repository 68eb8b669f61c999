// How a message enters a queue.

#include <algorithm>

#include "routing/queue/queue.hpp"
#include "routing/stream/stream.hpp"

namespace routing {

bool Queue::publish(const amqp::MessageRef& message, const Traits& traits) {
  if (refuses(message)) return false;
  if (!groups_ && !stores(traits) && ready().count == 0 &&
      traits.due(context_.now.wall) == context_.now.wall) {
    // A message that nobody will acknowledge need not enter the backlog at all.
    if (Subscriber* const waiting = subscribers_.next(); waiting != nullptr && waiting->no_ack) {
      count_arrival();
      count(MessageStat::deliver_no_ack);
      subscribers_.rotate();
      waiting->deliver({message, {}, false});
      return true;
    }
  }
  append(message, traits, {});
  dispatch();
  trim();
  return true;
}

bool Queue::publish_held_back(const amqp::MessageRef& message, const Traits& traits) {
  if (refuses(message)) return false;
  // With a TTL of 0 the wait for the commit would outlast the message.
  const bool waits = stores(traits) && !expires_at_once(traits);
  append(message, traits, waits ? context_.journal.pending() : CommitId{});
  wake();
  return true;
}

void Queue::deliver_if_fleeting(const Traits& traits) {
  if (expires_at_once(traits)) dispatch();
}

SeenKeys& Queue::seen_keys() {
  if (!seen_keys_) {
    seen_keys_ = std::make_shared<SeenKeys>(context_, definition_, describe(), options_.cache_ttl);
  }
  return *seen_keys_;
}

amqp::MaybeError Queue::check_ids(const amqp::Message& message) const {
  if (options_.deduplicates) {
    if (auto failure = check_deduplication_key(message)) return failure;
  }
  if (options_.stream.compacts()) {
    return check_compaction_key(message, options_.stream.compaction_header);
  }
  return options_.has_groups ? check_group(message) : std::nullopt;
}

bool Queue::publish_once(const amqp::MessageRef& message, const Traits& traits) {
  const std::string key = deduplicates() ? deduplication_key(*message) : "";
  if (!key.empty() && seen_keys_->has_seen(key, space_for(traits))) {
    ++duplicates_;
    ++context_.stats.duplicates;
    return true;
  }
  if (!publish_held_back(message, traits)) return false;
  // A key that outlasted its message would make the publisher's next try vanish.
  if (!key.empty()) seen_keys_->remember(key, space_for(traits));
  return true;
}

bool Queue::refuses(const amqp::MessageRef& message) {
  if (has_room_for({1, message->body().size()})) return false;
  if (options_.overflow == Overflow::reject_publish_dlx && options_.dead_letter_exchange) {
    send_dead_letter(message, DeathReason::maxlen);
  }
  return true;
}

void Queue::append(const amqp::MessageRef& message, const Traits& traits, CommitId visible_after) {
  const WallTime now = context_.now.wall;
  const Space space = space_for(traits);
  count_arrival();
  // Each message pays for the one that it may push out.
  if (options_.max != Tally{unlimited, unlimited}) ++context_.fuel;
  if (const WallTime due = traits.due(now); due > now) {
    put_off(delayed_lane, make_slot(message, now, traits), space, due);
    return;
  }
  enqueue_ready(traits.priority, make_slot(message, now, traits), space, visible_after);
}

void Queue::enqueue_ready(std::uint8_t priority, Slot&& slot, Space space, CommitId visible_after) {
  if (stream_) return stream_->append(std::move(slot.message));
  priority = std::min(priority, options_.max_priority);
  const std::optional<GroupId> group = options_.max_priority > 0 ? group_in(slot) : std::nullopt;
  if (group) priority = groups_->priority_for(*group, priority);
  const Position placed =
      append_to_lane(ready_lane(priority), std::move(slot), space, visible_after);
  if (group && priority < options_.max_priority) groups_->note_placed(*group, placed);
}

Position Queue::append_to_lane(LaneId lane, Slot&& slot, Space space, CommitId visible_after) {
  const WallTime deadline = deadline_of(slot);
  const Place place = ready_.append(lane, std::move(slot), space, visible_after);
  if (deadline != never) watch_deadline(deadline);
  return place.position();
}

}  // namespace routing
