// How a message goes to a consumer, and is settled or comes back.

#include "amqp/properties.hpp"
#include "routing/queue/queue.hpp"

namespace routing {
namespace {

amqp::MessageRef with_delivery_count(const amqp::Message& message, std::uint32_t count) {
  const std::string properties = amqp::with_headers(
      message.properties(), amqp::FieldTable{}.add_integer("x-delivery-count", count).view());
  return message.with({message.exchange(), message.routing_key(), properties, {}});
}

}  // namespace

amqp::MaybeError Queue::check_subscribe(bool exclusive) {
  const Subscriber* const first = subscribers_.first();
  if ((first != nullptr && (exclusive || first->exclusive)) ||
      (exclusive && options_.single_active_consumer)) {
    return amqp::error(amqp::ReplyCode::access_refused, "{} in exclusive use", describe());
  }
  return {};
}

void Queue::subscribe(Subscriber& subscriber) {
  subscribers_.add(subscriber);
  unused_alarm_.cancel();
  wake();
}

void Queue::unsubscribe(Subscriber& subscriber) {
  subscribers_.remove(subscriber);
  wake();
  if (consumer_count() > 0) return;
  renew();
  record_deliveries();
}

void Queue::dispatch() {
  consumer_awaits_commit_ = false;
  while (!stream_ && ready().count > 0) {
    Subscriber* const subscriber = subscribers_.next();
    if (subscriber == nullptr) return;
    const Place place = next_deliverable();
    if (!place) return;
    subscribers_.rotate();
    subscriber->deliver(take(place, /*is_get=*/false, subscriber->no_ack));
  }
}

Place Queue::next_deliverable() {
  if (groups_) return next_among_groups();
  while (ready_.ready().count > 0) {
    const Place place = ready_.head();
    const Head head = examine(ready_, place);
    if (head != Head::gone) return head == Head::deliverable ? place : Place{};
  }
  return {};
}

// `place` is the head of a lane of `source`, or none if that is being read.
Queue::Head Queue::examine(Backlog& source, Place place) {
  const auto being_read = [&] { return source.is_unreadable() ? Head::waits : Head::comes; };
  if (!place) return being_read();
  if (deadline_of(place.slot()) < context_.now.wall) {
    if (try_to_kill(place, DeathReason::expired)) return Head::gone;
    return context_.fuel <= 0 || source.is_reading() ? being_read() : Head::waits;
  }
  if (!source.fetch(place)) return being_read();
  const CommitId clearance = place.lane().clearance(place);
  if (context_.journal.is_committed(clearance)) return Head::deliverable;
  context_.journal.await(commit_alarm_, clearance);
  consumer_awaits_commit_ = subscribers_.next() != nullptr;
  return Head::comes;
}

Taken Queue::take(Place place, bool is_get, bool no_ack) {
  const Slot& slot = place.slot();
  Taken taken{slot.returns == 0 ? slot.message : with_delivery_count(*slot.message, slot.returns),
              no_ack ? Place{} : place, place.lane().hold(place) || slot.returns > 0};
  count(delivery_stat(is_get, no_ack));
  if (taken.redelivered) count(MessageStat::redeliver);
  shelf_at(place).read_ahead_of(place);
  if (no_ack) {
    settle_in_lane(place);
  } else if (groups_) {
    groups_->note_held(place, group_in(slot));
  }
  return taken;
}

amqp::MaybeError Queue::check_readable(bool of_all_shelves) const {
  bool is_readable = true;
  for_each_shelf(*this, [&](const Backlog& shelf) {
    if (of_all_shelves || &shelf != waiting_.get()) is_readable &= !shelf.is_unreadable();
  });
  if (is_readable) return {};
  return unreadable(describe());
}

std::optional<Taken> Queue::get(bool no_ack, Task& retry) {
  renew();
  if (const Place place = next_deliverable()) return take(place, /*is_get=*/true, no_ack);
  const bool is_coming = groups_ ? has_next_among_groups() : ready_.ready().count > 0;
  is_coming ? waiters_.add(retry) : count(MessageStat::get_empty);
  return std::nullopt;
}

void Queue::settle(Place place, Outcome outcome) {
  if (deleted_) return;
  if (outcome == Outcome::ack) {
    count(MessageStat::ack);
    settle_in_lane(place);
  } else if (outcome == Outcome::reject) {
    kill_held(place, DeathReason::rejected);
  } else {
    give_back(place, outcome);
  }
}

void Queue::give_back(Place place, Outcome outcome) {
  Slot& slot = place.slot();
  // The broker's own stop is no failure of the message.
  if (options_.counts_deliveries && outcome != Outcome::release && !context_.stopping) {
    if (slot.returns < UINT32_MAX) ++slot.returns;
    if (slot.returns > options_.delivery_limit) {
      kill_held(place, DeathReason::delivery_limit);
      return;
    }
    if (options_.backoff && options_.backoff->applies_to(outcome)) {
      kill_held(place, DeathReason::retry);
      return;
    }
  }
  restore(place);
}

void Queue::restore(Place place) {
  shelf_at(place).restore(place);
  if (groups_) groups_->note_restored(place.position());
  wake();
}

void Queue::settle_in_lane(Place place) {
  if (!groups_) return place.lane().settle(place);
  const Position position = place.position();
  place.lane().settle(place);
  groups_->note_gone(position);
  if (groups_->end_stalls() || groups_->has_free_lane() || groups_->is_untidy()) wake();
}

void Queue::delete_message(Place place) {
  settle_in_lane(place);
  wake();
}

}  // namespace routing
