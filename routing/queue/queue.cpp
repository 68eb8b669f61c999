#include "routing/queue/queue.hpp"

#include <stdexcept>

#include "routing/stream/stream.hpp"

namespace routing {

Queue::Queue(Context& context, QueueDefinition definition, QueueOptions options,
             std::optional<ConnectionId> owner, std::function<void(Queue&)> on_unused)
    : Destination(DestinationKind::queue),
      context_(context),
      definition_(std::move(definition)),
      options_(std::move(options)),
      owner_(owner),
      ready_(context, definition_.id, Shelf::ready),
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

void Queue::apply_policies(AppliedPolicies policies) {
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
  if (which == Shelf::ready) return ready_;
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
  if (page.read.is_for_stream()) {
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

std::uint64_t Queue::purge() {
  const std::uint64_t purged = length().count;
  ready_.purge();
  if (waiting_) waiting_->purge();
  if (groups_) groups_->purge();
  wake();
  return purged;
}

void Queue::erase() {
  deleted_ = true;
  creators_ticket.reset();
  ready_.erase();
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

void Queue::record_deliveries() {
  if (stream_ && context_.stopping) stream_->rest();
  for_each_shelf(*this, [](Backlog& shelf) {
    for (auto& [id, lane] : shelf.lanes()) lane.record_deliveries();
  });
}

}  // namespace routing
