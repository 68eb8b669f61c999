// Delay, backoff and the visibility timeout.

#include <algorithm>
#include <cmath>

#include "tests/unit/simulation/model.hpp"

namespace tests::simulation {

using routing::Duration;

routing::Tally Queue::length() const {
  routing::Tally sum = tally(false);
  for (const Copy* const copy : waiting) sum += {1, copy->letter.size};
  return sum;
}

void Queue::add(Copy& copy) {
  if (routing::shelf_of(copy.stage().lane) == routing::Shelf::waiting) {
    waiting.push_back(&copy);
    return;
  }
  const auto lane_of = [](const Copy* one) { return one->stage().lane; };
  copies.insert(std::ranges::upper_bound(copies, copy.stage().lane, std::greater{}, lane_of),
                &copy);
}

void Model::move(Queue& queue, Copy& copy, Stage stage) {
  std::erase(queue.copies, &copy);
  std::erase(queue.waiting, &copy);
  history.add_stage(copy, stage);
  queue.add(copy);
  has_moved_ = true;
}

void Model::back_off(Queue& queue, Copy& copy) {
  Duration wait{};
  if (const auto& backoff = queue.options.backoff) {
    const double growth =
        backoff->factor ? std::pow(*backoff->factor, copy.returns - 1) : copy.returns;
    wait = std::min(duration_cast<Duration>(backoff->shortest * std::min(growth, 1e9)),
                    backoff->longest);
  }
  routing::WallTime due = rig_.now() + wait;
  if (const routing::WallTime deadline = queue.deadline_of(copy); deadline < due) {
    due = deadline + Duration{1};
  }
  move(queue, copy, {routing::retrying_lane, copy.stage().enqueued_at, due});
}

bool Model::release_in(Queue& queue) {
  std::vector<Copy*> due = queue.waiting;
  std::erase_if(due, [&](const Copy* copy) { return copy->stage().due > rig_.now(); });
  std::ranges::stable_sort(due, {}, [](const Copy* copy) { return copy->stage().due; });
  for (Copy* const copy : due) {
    const Stage waited = copy->stage();
    const bool is_retry = waited.lane == routing::retrying_lane;
    const auto priority = std::min(copy->letter.traits.priority, queue.options.max_priority);
    move(queue, *copy,
         {routing::ready_lane(priority, is_retry), is_retry ? waited.enqueued_at : rig_.now(),
          waited.due});
    ++releases;
  }
  return !due.empty();
}

routing::SteadyTime Channel::Held::times_out_at() const {
  const auto chosen =
      consumer->timeout ? consumer->timeout : consumer->queue->options.consumer_timeout;
  if (!chosen && lapses_at) return routing::SteadyTime::max();
  return sent_at + chosen.value_or(usual_consumer_timeout);
}

void Model::apply(Channel& channel, const Extension& extension) {
  if (channel.mode == Channel::Mode::confirms) channel.confirms.push_back({true});
  const auto found = channel.held.find(extension.tag);
  if (found == channel.held.end()) return;
  found->second.sent_at = rig_.steady_now();
  found->second.lapses_at = rig_.steady_now() + extension.time;
}

void Model::check_holds(Channel& channel) {
  const routing::SteadyTime now = rig_.steady_now();
  ++channel.time_outs;
  std::erase_if(channel.held, [&](const auto& entry) {
    if (entry.second.lapses_at.value_or(routing::SteadyTime::max()) > now) return false;
    channel.last_lapsed = std::max(channel.last_lapsed, entry.first);
    finish(entry.second, routing::Outcome::requeue);
    ++lapses;
    return true;
  });
  if (std::ranges::any_of(channel.held,
                          [&](const auto& e) { return e.second.times_out_at() <= now; })) {
    refuse(channel, amqp::ReplyCode::precondition_failed);
  }
}

}  // namespace tests::simulation
