// What follows from a command: deliveries, expiry, overflow and dead letters.

#include <algorithm>
#include <ranges>

#include "tests/unit/simulation/model.hpp"

namespace tests::simulation {
namespace {

using routing::DeathReason;

const char* name_of(DeathReason reason) {
  constexpr std::array names{"", "rejected", "delivery_limit", "expired", "maxlen"};
  return names.at(static_cast<std::size_t>(reason));
}

bool would_loop_in(const Letter& letter, const std::string& queue) {
  for (const Letter::Death& death : std::views::reverse(letter.deaths)) {
    if (death.reason == "rejected") return false;
    if (death.queue == queue) return true;
  }
  return false;
}

bool is_over_limit(const Queue& queue, routing::Tally ready) {
  return queue.options.overflow == routing::Overflow::drop_head && !queue.options.allows(ready);
}

// Dead letters have no order among all that arrives with them, nor have retries with one due time.
// Requires: `earlier` is ahead in the model.
bool must_precede(const Copy& earlier, const Copy& later) {
  const Stage& first = earlier.stage();
  const Stage& second = later.stage();
  if (first.lane != second.lane || first.since / 2 != second.since / 2) return true;
  const bool has_waited = first.due != routing::never;
  if (earlier.is_dead_letter() || (has_waited && later.is_dead_letter())) return false;
  return first.returns == 0 || first.due != second.due;
}

}  // namespace

routing::Tally Queue::tally(bool held) const {
  routing::Tally sum;
  for (const Copy* const copy : copies) {
    if (copy->held == held) sum += {1, copy->letter.size};
  }
  return sum;
}

routing::WallTime Queue::deadline_of(const Copy& copy) const {
  const routing::Duration ttl = std::min(copy.letter.traits.ttl, options.message_ttl);
  return ttl == routing::forever ? routing::never : copy.stage().enqueued_at + ttl;
}

std::vector<const Consumer*> Queue::takers() const {
  std::vector<const Consumer*> found;
  for (const Consumer* const consumer : consumers) {
    if (consumer->has_room() && (!options.single_active_consumer || consumer == active)) {
      found.push_back(consumer);
    }
  }
  return found;
}

Copy& Model::enqueue(Queue& queue, const Letter& letter, bool stores_any) {
  const bool stored = queue.definition.durable &&
                      (letter.traits.persistent || queue.options.stores_all() || stores_any);
  Stage stage{routing::ready_lane(std::min(letter.traits.priority, queue.options.max_priority)),
              rig_.now()};
  if (const auto due = std::max(rig_.now() + letter.traits.delay, letter.traits.deliver_at);
      due > rig_.now()) {
    stage = {routing::delayed_lane, rig_.now(), due};
  }
  Copy& copy = history.add({letter, letter.identity(), queue.definition.name, stored}, stage);
  queue.add(copy);
  return copy;
}

void Model::remove(Queue& queue, Copy& copy) {
  copy.ended = history.now();
  std::erase(queue.copies, &copy);
  std::erase(queue.waiting, &copy);
}

void Model::dead_letter(const Queue& source, Letter letter, DeathReason reason, Copy* from) {
  if (!source.options.dead_letter_exchange) return;
  letter.deaths.push_back({source.definition.name, name_of(reason)});
  letter.traits = {routing::forever, letter.traits.priority, letter.traits.persistent};
  letter.exchange = *source.options.dead_letter_exchange;
  if (const auto& key = source.options.dead_letter_routing_key) {
    letter.key = *key;
    letter.cc = letter.bcc = {};
  }
  for (const QueueRef& queue : route(letter)) {
    if (would_loop_in(letter, queue->definition.name)) continue;
    Copy& heir = enqueue(*queue, letter, /*stores_any=*/source.options.stores_all());
    heir.waits_for_commit = heir.stored;
    heir.ancestor = from;
    if (from != nullptr) from->heirs.push_back(&heir);
  }
}

bool Model::has_work() const {
  const auto is_due = [&](const auto& entry) {
    const Queue& queue = *entry.second;
    const routing::Tally ready = queue.tally(false);
    return (ready.count > 0 && !queue.takers().empty()) || is_over_limit(queue, queue.length()) ||
           std::ranges::any_of(queue.waiting,
                               [&](const Copy* copy) { return copy->stage().due <= rig_.now(); }) ||
           std::ranges::any_of(queue.copies, [&](const Copy* copy) {
             return !copy->held &&
                    (copy->doom != DeathReason::none || queue.deadline_of(*copy) <= rig_.now());
           });
  };
  return has_moved_ || std::ranges::any_of(queues, is_due) ||
         std::ranges::any_of(channels, [](const Channel& c) { return c.getter != nullptr; });
}

const Model::Delivery* Model::delivery_of(const Copy& copy) const {
  const auto found = std::ranges::find_if(deliveries_, [&](const Delivery& delivery) {
    return delivery.identity == copy.identity &&
           delivery.consumer->queue->definition.name == copy.queue;
  });
  return found == deliveries_.end() ? nullptr : &*found;
}

// Ends the messages that must go undelivered, and says whether there were any.
bool Model::drop_from(Queue& queue) {
  std::vector<std::pair<Copy*, DeathReason>> dropped;
  std::vector<Copy*> alive;
  routing::Tally ready;
  for (Copy* const copy : queue.copies) {
    if (copy->held) continue;
    // Right at its deadline it may still be delivered.
    const routing::WallTime deadline = queue.deadline_of(*copy);
    if (copy->doom != DeathReason::none) {
      dropped.emplace_back(copy, copy->doom);
    } else if (deadline < rig_.now() || (deadline == rig_.now() && delivery_of(*copy) == nullptr)) {
      dropped.emplace_back(copy, DeathReason::expired);
    } else {
      alive.push_back(copy);
      ready += {1, copy->letter.size};
    }
  }
  for (Copy* const copy : queue.waiting) {
    alive.push_back(copy);
    ready += {1, copy->letter.size};
  }
  for (auto head = alive.begin(); is_over_limit(queue, ready); ++head) {
    ready -= {1, (*head)->letter.size};
    if (delivery_of(**head) == nullptr) dropped.emplace_back(*head, DeathReason::maxlen);
  }
  for (const auto& [copy, reason] : dropped) {
    remove(queue, *copy);
    dead_letter(queue, copy->letter, reason, copy);
  }
  return !dropped.empty();
}

void Model::draw_consequences() {
  history.begin_consequences();
  if (is_stopping_) return;
  const auto changes = [&](const auto& entry) {
    return release_in(*entry.second) || drop_from(*entry.second);
  };
  while (std::ranges::any_of(queues, changes)) {
  }
  has_moved_ = false;
  std::vector<ConsumerRef> chosen;
  for (; !deliveries_.empty(); deliveries_.pop_front()) {
    deliver(deliveries_.front());
    chosen.push_back(deliveries_.front().consumer);
  }
  // A consumer whose socket is behind is passed over.
  if (std::exchange(bytes_sent_, 0) >= routing::delivery_window) return;
  for (const ConsumerRef& consumer : chosen) {
    for (const Consumer* const rival : consumer->queue->takers()) {
      expect(consumer->tag.empty() || rival->priority <= consumer->priority,
             "consumer {} was preferred to {}", consumer->tag, rival->tag);
    }
  }
}

void Model::deliver(const Delivery& delivery) {
  Consumer& consumer = *delivery.consumer;
  Queue& queue = *consumer.queue;
  const std::string subject =
      fmt::format("{}: message {}", queue.definition.name, delivery.identity);
  const auto place = std::ranges::find(queue.copies, delivery.identity, &Copy::identity);
  expect(place != queue.copies.end(), "{} is invented, or came back from the dead", subject);
  Copy& copy = **place;
  expect(!copy.held, "{} is out twice", subject);
  const auto takers = queue.takers();
  expect(consumer.tag.empty() || std::ranges::count(takers, &consumer) > 0,
         "{} went to a consumer that is full or not active", subject);
  for (const Copy* const ahead : std::ranges::subrange{queue.copies.begin(), place}) {
    // A dead letter of this moment may not have arrived yet, nor one that has waited.
    const Stage& stage = ahead->stage();
    const bool is_new = (ahead->is_dead_letter() || stage.due != routing::never) &&
                        stage.since >= history.last_command();
    if (ahead->held || !must_precede(*ahead, copy) || (is_new && stage.lane != copy.stage().lane))
      continue;
    // What different connections get has no order.
    const Delivery* const other = delivery_of(*ahead);
    expect(other != nullptr && other->consumer->channel->connection != consumer.channel->connection,
           "{} overtook message {}", subject, ahead->identity);
  }

  check_content(*delivery.message, copy.letter);
  expect(
      delivery.redelivered == copy.was_delivered || (delivery.redelivered && copy.survived_crash),
      "{} has redelivered = {}", subject, delivery.redelivered);
  const amqp::TableView headers =
      amqp::Properties::of(delivery.message->properties()).header_fields();
  expect(std::cmp_equal(headers.find_integer("x-delivery-count").value_or(0), copy.returns),
         "{} does not say that it came back {} times", subject, copy.returns);

  copy.was_delivered = true;
  if (copy.waits_for_commit) {
    history.promise(copy.born);
    for (Copy* from = copy.ancestor; from != nullptr; from = from->ancestor)
      from->has_seen_heir = true;
  }
  if (consumer.no_ack) {
    remove(queue, copy);
    return;
  }
  copy.held = true;
  ++consumer.unacknowledged;
  Channel::Held& held =
      consumer.channel->held[delivery.tag] = {&copy, delivery.consumer, rig_.steady_now()};
  if (const auto timeout = queue.options.visibility_timeout)
    held.lapses_at = held.sent_at + *timeout;
}

}  // namespace tests::simulation
