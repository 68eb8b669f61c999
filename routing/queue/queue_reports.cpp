// What a queue tells its operators.

#include <algorithm>

#include "amqp/properties.hpp"
#include "routing/queue/queue.hpp"
#include "routing/stream/stream.hpp"

namespace routing {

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
  if (!trends_ && load.messages() > 0) trends_ = std::make_unique<std::array<Trend, 3>>();
  if (trends_) {
    auto& [ready, unacknowledged, waiting] = *trends_;
    load.growth = {ready.look(static_cast<double>(load.ready.count), now.steady),
                   unacknowledged.look(static_cast<double>(load.unacknowledged.count), now.steady),
                   waiting.look(static_cast<double>(load.waiting.count), now.steady)};
  }
  return load;
}

std::optional<Slot> Queue::oldest_message() const {
  auto ready = ready_.oldest();
  auto blocked = groups_ ? groups_->blocked().oldest() : std::nullopt;
  return blocked && (!ready || blocked->enqueued_at < ready->enqueued_at) ? blocked : ready;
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

}  // namespace routing
