#include "routing/queue/queue.hpp"

#include <algorithm>
#include <stdexcept>

#include "amqp/properties.hpp"
#include "routing/stream/stream.hpp"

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
  if (options_.has_groups) groups();
  if (options_.type == QueueType::stream) {
    stream_ = std::make_unique<Stream>(
        context, definition_.id, describe(), options_.stream,
        [this](MessageStat stat, std::uint64_t amount) { count(stat, amount); });
  }
  renew();
}

Queue::~Queue() = default;

Tally Queue::kept_in_stream() const { return stream_->log().summary().messages; }

amqp::MaybeError Queue::refuse_if_stream(std::string_view method) const {
  if (!stream_) return {};
  return amqp::error(amqp::ReplyCode::not_implemented, "{} not supported by stream queues {}",
                     method, describe());
}

QueueLoad Queue::load(Now now) const {
  QueueLoad load{.queues = 1,
                 .ready = ready(),
                 .consumers = consumer_count(),
                 .memory = sizeof *this,
                 .dead_letters_dropped = dead_letters_dropped_,
                 .stats = meter_.read(now.steady),
                 .duplicates = duplicates_};
  for_each_shelf(*this, [&](const Backlog& shelf) {
    load.unacknowledged += shelf.held();
    load.persistent += shelf.persistent();
    load.resident += shelf.resident();
    load.memory += shelf.memory();
  });
  if (waiting_) {
    load.waiting = waiting_->ready();
    load.retrying = waiting_->ready_in(retrying_lane);
  }
  if (const auto oldest = oldest_message()) {
    load.oldest_age = std::max(now.wall - oldest->enqueued_at, Duration{});
  }
  if (stream_) stream_->add_to(load, now);
  // A queue that has always been empty when seen needs none.
  if (!trends_ && load.messages() > 0) trends_ = std::make_unique<std::array<Trend, 2>>();
  if (trends_) {
    load.growth = {
        trends_->front().look(static_cast<double>(load.ready.count), now.steady),
        trends_->back().look(static_cast<double>(load.unacknowledged.count), now.steady)};
  }
  return load;
}

std::optional<Slot> Queue::oldest_message() const {
  auto in_line = backlog_.oldest();
  auto blocked = groups_ ? groups_->blocked().oldest() : std::nullopt;
  return blocked && (!in_line || blocked->enqueued_at < in_line->enqueued_at) ? blocked : in_line;
}

QueueReport Queue::report(Now now) const {
  QueueReport report{load(now), definition_, options_.type, owner_.has_value(), policies_};
  if (stream_) report.stream = stream_->report();
  if (options_.delivery_limit != unlimited) report.delivery_limit = options_.delivery_limit;
  if (const auto oldest = oldest_message(); oldest && oldest->message) {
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
  if (groups_ && (options->has_groups != options_.has_groups ||
                  options->max_priority != options_.max_priority)) {
    groups_->forget_priorities();
    groups_->end_stalls();
  }
  options_ = std::move(*options);
  if (options_.has_groups) groups();
  if (stream_) stream_->set_options(options_.stream);
  if (seen_keys_) seen_keys_->set_ttl(options_.cache_ttl);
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
  if (stream_ && summary.lane != delayed_lane) {
    throw std::runtime_error(describe() + " is a stream, and has the stored lanes of a queue");
  }
  shelf(shelf_of(summary.lane)).recover(summary);
  wake();
}

Stream& Queue::stored_stream() const {
  if (stream_) return *stream_;
  throw std::runtime_error(describe() + " has the stored records of a stream, and is none");
}

void Queue::recover(const StreamSummary& summary) { stored_stream().recover(summary); }

void Queue::recover(const CursorRecord& record) { stored_stream().recover(record); }

void Queue::finish_recovery() {
  if (groups_) groups_->finish_recovery();
}

Backlog& Queue::shelf(Shelf which) {
  if (which == Shelf::ready) return backlog_;
  if (which == Shelf::blocked) return groups().blocked();
  if (!waiting_) waiting_ = std::make_unique<Backlog>(context_, definition_.id, which);
  return *waiting_;
}

Backlog* Queue::find_shelf(Shelf which) {
  const bool is_absent =
      (which == Shelf::waiting && !waiting_) || (which == Shelf::blocked && !groups_);
  return is_absent ? nullptr : &shelf(which);
}

void Queue::accept(Page&& page) {
  if (std::holds_alternative<ReadSeen>(page.read.what)) return seen_keys_->accept(std::move(page));
  if (page.read.ticket != 0) {
    stream_->accept(std::move(page));
    return run_page_waiters();
  }
  Backlog& reader = shelf(page.read.shelf());
  const bool is_read = reader.accept(std::move(page), [this] { return describe(); });
  run_page_waiters();
  if (!is_read) {
    context_.client_work.take_all_from(waiters_);
    return;
  }
  // At once, since what has just been read could be evicted when the turn ends.
  ++context_.fuel;
  work();
}

void Queue::run_page_waiters() {
  TaskList walkers;
  walkers.take_all_from(page_waiters_);
  walkers.run_all();
}

bool Queue::publish(const amqp::MessageRef& message, const Traits& traits) {
  if (refuses(message)) return false;
  if (!groups_ && !stores(traits) && ready().count == 0 &&
      traits.due(context_.now.wall) == context_.now.wall) {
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
  if (!publish_atomically(message, traits)) return false;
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
  meter_.add(MessageStat::publish, context_.now.steady);
  // Each message pays for the one that it may push out.
  if (options_.max != Tally{unlimited, unlimited}) ++context_.fuel;
  if (const WallTime due = traits.due(now); due > now) {
    put_off(delayed_lane, make_slot(message, now, traits), space, due);
    return;
  }
  enter_line(traits.priority, make_slot(message, now, traits), space, visible_after);
}

void Queue::enter_line(std::uint8_t priority, Slot&& slot, Space space, CommitId visible_after) {
  if (stream_) return stream_->append(std::move(slot.message));
  priority = std::min(priority, options_.max_priority);
  const std::optional<GroupId> group = options_.max_priority > 0 ? group_in(slot) : std::nullopt;
  if (group) priority = groups_->priority_for(*group, priority);
  const Position placed = make_ready(ready_lane(priority), std::move(slot), space, visible_after);
  if (group && priority < options_.max_priority) groups_->note_placed(*group, placed);
}

Position Queue::make_ready(LaneId lane, Slot&& slot, Space space, CommitId visible_after) {
  const WallTime deadline = deadline_of(slot);
  const Place place = backlog_.append(lane, std::move(slot), space, visible_after);
  if (deadline != never) watch_deadline(deadline);
  return place.position();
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
  if (groups_) groups_->tidy();
  context_.client_work.take_all_from(waiters_);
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
  while (backlog_.ready().count > 0) {
    const Place place = backlog_.head();
    const Head head = examine(backlog_, place);
    if (head != Head::gone) return head == Head::deliverable ? place : Place{};
  }
  return {};
}

// `place` is the head of a lane of `source`, or none if that is being read.
Queue::Head Queue::examine(Backlog& source, Place place) {
  if (!place) return Head::waits;
  if (deadline_of(place.slot()) < context_.now.wall) {
    return drop(place, DeathReason::expired) ? Head::gone : Head::waits;
  }
  if (!source.fetch(place)) return Head::waits;
  const CommitId clearance = place.lane().clearance(place);
  if (context_.journal.is_committed(clearance)) return Head::deliverable;
  context_.journal.await(commit_alarm_, clearance);
  consumer_awaits_commit_ = subscribers_.next() != nullptr;
  return Head::waits;
}

Taken Queue::take(Place place, bool is_get, bool no_ack) {
  const Slot& slot = place.slot();
  Taken taken{slot.returns == 0 ? slot.message : with_delivery_count(*slot.message, slot.returns),
              no_ack ? Place{} : place, place.lane().hold(place) || slot.returns > 0};
  count(delivery_stat(is_get, no_ack));
  if (taken.redelivered) count(MessageStat::redeliver);
  shelf_at(place).read_ahead_of(place);
  if (no_ack) {
    end(place);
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
  const bool is_coming = groups_ ? has_next_among_groups() : backlog_.ready().count > 0;
  is_coming ? waiters_.add(retry) : count(MessageStat::get_empty);
  return std::nullopt;
}

void Queue::settle(Place place, Outcome outcome) {
  if (deleted_) return;
  if (outcome == Outcome::ack) {
    count(MessageStat::ack);
    end(place);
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

void Queue::end(Place place) {
  if (!groups_) return place.lane().settle(place);
  const Position position = place.position();
  place.lane().settle(place);
  groups_->note_gone(position);
  if (groups_->end_stalls() || groups_->has_free_lane() || groups_->is_untidy()) wake();
}

void Queue::take_out(Place place) {
  end(place);
  wake();
}

std::uint64_t Queue::purge() {
  const std::uint64_t purged = length().count;
  backlog_.purge();
  if (waiting_) waiting_->purge();
  if (groups_) groups_->purge();
  wake();
  return purged;
}

void Queue::erase() {
  deleted_ = true;
  creators_ticket.reset();
  backlog_.erase();
  if (waiting_) waiting_->erase();
  if (groups_) groups_->erase();
  if (seen_keys_) seen_keys_->erase();
  if (stream_) stream_->erase();
  context_.client_work.take_all_from(page_waiters_);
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
  if (stream_ && context_.stopping) stream_->rest();
  for_each_shelf(*this, [](Backlog& shelf) {
    for (auto& [id, lane] : shelf.lanes()) lane.rest();
  });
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
