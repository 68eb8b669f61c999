#include "routing/queue/queue.hpp"

#include <algorithm>

#include "amqp/properties.hpp"

namespace routing {
namespace {

amqp::MessageRef with_delivery_count(const amqp::Message& message, std::uint32_t count) {
  auto properties = amqp::Properties::of(message.properties());
  const amqp::FieldTable headers = amqp::overlay(
      properties.header_fields(), amqp::FieldTable{}.add_integer("x-delivery-count", count).view());
  properties.headers = headers.view();
  const std::string encoded = properties.encode();
  return message.with({message.exchange(), message.routing_key(), encoded, {}});
}

}  // namespace

Queue::Queue(Context& context, QueueDefinition definition, QueueOptions options,
             std::optional<ConnectionId> owner, std::function<void(Queue&)> on_unused)
    : Destination(DestinationKind::queue),
      context_(context),
      definition_(std::move(definition)),
      options_(std::move(options)),
      owner_(owner),
      backlog_(context, definition_.id, Shelf::ready),
      subscribers_(options_.single_active_consumer),
      opened_at_(context.now.steady),
      on_unused_(std::move(on_unused)) {
  renew();
}

QueueLoad Queue::load(Now now) const {
  QueueLoad load{1,
                 ready(),
                 backlog_.held(),
                 backlog_.persistent(),
                 backlog_.resident(),
                 consumer_count(),
                 sizeof *this + backlog_.memory(),
                 dead_letters_dropped_,
                 {},
                 meter_.read(now.steady)};
  if (waiting_) {
    load.waiting = waiting_->ready();
    load.retrying = waiting_->ready_in(retrying_lane);
    load.persistent += waiting_->persistent();
    load.resident += waiting_->resident();
    load.memory += sizeof *waiting_ + waiting_->memory();
  }
  if (const auto oldest = backlog_.oldest()) {
    load.oldest_age = std::max(now.wall - oldest->enqueued_at, Duration{});
  }
  // A queue that has always been empty when seen needs none.
  if (!trends_ && load.messages() > 0) trends_ = std::make_unique<std::array<Trend, 2>>();
  if (trends_) {
    load.growth = {
        trends_->front().look(static_cast<double>(load.ready.count), now.steady),
        trends_->back().look(static_cast<double>(load.unacknowledged.count), now.steady)};
  }
  return load;
}

QueueReport Queue::report(Now now) const {
  QueueReport report{load(now), definition_, options_.quorum, owner_.has_value(), policies_};
  if (options_.delivery_limit != unlimited) report.delivery_limit = options_.delivery_limit;
  if (const auto oldest = backlog_.oldest(); oldest && oldest->message) {
    report.head_timestamp = amqp::Properties::of(oldest->message->properties()).timestamp;
  }
  if (const Duration quiet = now.steady - std::max(meter_.quiet_from(), opened_at_);
      quiet >= Duration{}) {
    report.idle_since = now.wall - quiet;
  }
  return report;
}

void Queue::follow(AppliedPolicies policies) {
  if (policies == policies_) return;
  policies_ = std::move(policies);
  auto options =
      QueueOptions::parse(policies_.merged_with(definition_.arguments.view()).view(), describe());
  if (!options) {
    context_.warnings.push_back("a policy is not applied: " + options.error().detail);
    return;
  }
  const bool expiry_changes = options->expires != options_.expires;
  options_ = std::move(*options);
  subscribers_.set_single_active(options_.single_active_consumer);
  if (expiry_changes) {
    unused_alarm_.cancel();
    renew();
  }
  if (length().count == 0) return;
  trim_is_behind_ = true;
  wake();
}

void Queue::recover(const LaneSummary& summary) {
  shelf(shelf_of(summary.lane)).recover(summary);
  wake();
}

void Queue::accept(Page&& page) {
  Backlog& reader = shelf(page.read.shelf());
  if (!reader.accept(std::move(page), [this] { return describe(); })) {
    context_.client_work.take_all_from(waiters_);
    return;
  }
  // At once, since what has just been read could be evicted when the turn ends.
  ++context_.fuel;
  work();
}

bool Queue::publish(const amqp::MessageRef& message, const Traits& traits) {
  if (refuses(message)) return false;
  if (ready().count == 0 && !stores(traits) && traits.due(context_.now.wall) == context_.now.wall) {
    // A message that nobody will acknowledge need not enter the backlog at all.
    if (Subscriber* const waiting = subscribers_.next(); waiting != nullptr && waiting->no_ack) {
      meter_.add(MessageStat::publish, context_.now.steady);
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

bool Queue::publish_atomically(const amqp::MessageRef& message, const Traits& traits) {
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

bool Queue::refuses(const amqp::MessageRef& message) {
  if (has_room_for({1, message->body().size()})) return false;
  if (options_.overflow == Overflow::reject_publish_dlx && options_.dead_letter_exchange) {
    send_dead_letter(message, DeathReason::maxlen);
  }
  return true;
}

void Queue::append(const amqp::MessageRef& message, const Traits& traits, CommitId visible_after) {
  const WallTime now = context_.now.wall;
  const Space space = stores(traits) ? Space::durable : Space::spill;
  meter_.add(MessageStat::publish, context_.now.steady);
  // Each message pays for the one that it may push out.
  if (options_.max != Tally{unlimited, unlimited}) ++context_.fuel;
  if (const WallTime due = traits.due(now); due > now) {
    put_off(delayed_lane, make_slot(message, now, traits), space, due);
    return;
  }
  make_ready(ready_lane(std::min(traits.priority, options_.max_priority)),
             make_slot(message, now, traits), space, visible_after);
}

void Queue::make_ready(LaneId lane, Slot&& slot, Space space, CommitId visible_after) {
  const WallTime deadline = deadline_of(slot);
  backlog_.append(lane, std::move(slot), space, visible_after);
  if (deadline != never) watch_deadline(deadline);
}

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
  rest();
}

void Queue::work() {
  if (deleted_ || context_.stopping) return;
  // A consumer that is waiting gets a message even if the queue has no room or no time for it,
  // but not one that should have been dropped earlier.
  if (trim_is_behind_) trim();
  if (waiting_) release_due();
  dispatch();
  expire();
  trim();
  context_.client_work.take_all_from(waiters_);
}

void Queue::dispatch() {
  consumer_awaits_commit_ = false;
  while (ready().count > 0) {
    Subscriber* const subscriber = subscribers_.next();
    if (subscriber == nullptr) return;
    const Place place = next_deliverable();
    if (!place) return;
    subscribers_.rotate();
    subscriber->deliver(take(place, /*is_get=*/false, subscriber->no_ack));
  }
}

Place Queue::next_deliverable() {
  while (ready().count > 0) {
    const Place place = backlog_.head();
    if (!place) break;
    if (deadline_of(place.slot()) < context_.now.wall) {
      if (drop(place, DeathReason::expired)) continue;
      break;
    }
    if (!backlog_.fetch(place)) break;
    const CommitId clearance = place.lane().clearance(place);
    if (context_.journal.is_committed(clearance)) return place;
    context_.journal.await(commit_alarm_, clearance);
    consumer_awaits_commit_ = subscribers_.next() != nullptr;
    break;
  }
  return {};
}

Taken Queue::take(Place place, bool is_get, bool no_ack) {
  const Slot& slot = place.slot();
  Taken taken{slot.returns == 0 ? slot.message : with_delivery_count(*slot.message, slot.returns),
              no_ack ? Place{} : place, place.lane().hold(place) || slot.returns > 0};
  count(delivery_stat(is_get, no_ack));
  if (taken.redelivered) count(MessageStat::redeliver);
  backlog_.read_ahead_of(place);
  if (no_ack) place.lane().settle(place);
  return taken;
}

amqp::MaybeError Queue::check_readable() const {
  if (!backlog_.is_unreadable()) return {};
  return amqp::error(amqp::ReplyCode::internal_error,
                     "the messages of {} are damaged or cannot be read; see the broker's log",
                     describe());
}

std::optional<Taken> Queue::get(bool no_ack, Task& retry) {
  renew();
  if (const Place place = next_deliverable()) return take(place, /*is_get=*/true, no_ack);
  ready().count > 0 ? waiters_.add(retry) : count(MessageStat::get_empty);
  return std::nullopt;
}

void Queue::settle(Place place, Outcome outcome) {
  if (deleted_) return;
  if (outcome == Outcome::ack) {
    count(MessageStat::ack);
    place.lane().settle(place);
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
  backlog_.restore(place);
  wake();
}

std::uint64_t Queue::purge() {
  const std::uint64_t purged = length().count;
  backlog_.purge();
  if (waiting_) waiting_->purge();
  wake();
  return purged;
}

void Queue::erase() {
  deleted_ = true;
  creators_ticket.reset();
  backlog_.erase();
  if (waiting_) waiting_->erase();
  unused_alarm_.cancel();
  deadline_alarm_.cancel();
  context_.client_work.take_all_from(waiters_);
  while (Subscriber* const subscriber = subscribers_.first()) {
    subscribers_.remove(*subscriber);
    subscriber->orphan();
  }
}

void Queue::delete_as_unused() {
  if (deleted_ || consumer_count() > 0 || is_still_dead_lettering(delete_again_)) return;
  // A copy, since the call destroys this queue.
  std::function{on_unused_}(*this);
}

void Queue::renew() {
  if (options_.expires && consumer_count() == 0) {
    context_.timeouts.set(unused_alarm_, context_.now.steady + *options_.expires);
  }
}

void Queue::rest() {
  for (auto& [id, lane] : backlog_.lanes()) lane.rest();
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
