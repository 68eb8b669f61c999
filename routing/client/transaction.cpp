#include "routing/client/transaction.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace routing {
namespace {

// The commit's one write holds a copy for each queue that stores it, but a large body only once.
std::size_t size_of_further_copies(const Publish& publish, const Route& route) {
  const auto copies = static_cast<std::size_t>(std::ranges::count_if(
      route.queues, [&](const Queue* queue) { return queue->stores(publish.traits); }));
  return copies <= 1 ? 0 : (copies - 1) * publish.message->copied_bytes();
}

// A key is held for the question about it, for the read, and for the write.
std::size_t size_of_keys(const Publish& publish, const Route& route) {
  constexpr std::size_t overhead = 128;
  const auto copies =
      static_cast<std::size_t>(std::ranges::count_if(route.queues, &Queue::deduplicates));
  return copies == 0 ? 0 : copies * 2 * (deduplication_key(*publish.message).size() + overhead);
}

}  // namespace

amqp::MaybeError Transaction::add(Versions&& versions, const Route& route) {
  const Publish& publish = versions.original();
  // Twice, for a vector's spare capacity and for the copy of the slots that a write takes.
  const std::size_t bytes = claim_.bytes() + publish.message->footprint() +
                            size_of_further_copies(publish, route) + size_of_keys(publish, route) +
                            2 * (sizeof(Routed) + route.queues.size() * sizeof(Slot));
  if (!claim_.try_set_fairly(bytes)) {
    const Allowance& all = link_.context().allowances().transactions;
    return amqp::error(amqp::ReplyCode::precondition_failed,
                       "transaction is too large: it needs {} bytes, and may have half of what "
                       "others leave of the {} that the memory limit gives to transactions",
                       bytes, all.size());
  }
  Routed& routed = publishes_.emplace_back(Routed{std::move(versions), {}, {}});
  for (Queue* const queue : route.queues) routed.queues.push_back(queue->shared_from_this());
  routed.reply_addresses.assign(route.reply_addresses.begin(), route.reply_addresses.end());
  return {};
}

amqp::MaybeError Transaction::add(const Settle& settle) {
  return deliveries_.take(settle, [&](Delivery&& delivery) {
    settlements_.push_back({std::move(delivery), settle.outcome});
  });
}

bool Transaction::knows_its_keys(Task& retry) {
  if (!key_questions_.are_answered(retry)) return false;
  // Once more after a wait, since a policy may have reached another of its queues.
  KeyQuestions questions;
  for (const Routed& routed : publishes_) {
    questions.ask(routed.queues, *routed.versions.original().message);
  }
  key_questions_ = std::move(questions);
  return key_questions_.are_answered(retry);
}

amqp::MaybeError Transaction::check_room() const {
  std::unordered_map<const Queue*, Tally> incoming;
  std::set<std::tuple<const Queue*, std::string, Space>> keys;
  for (const Routed& routed : publishes_) {
    for (const auto& queue : routed.queues) {
      if (queue->options().overflow == Overflow::drop_head || queue->deleted()) continue;
      const Publish& publish = routed.versions.original();
      const std::string key = queue->deduplicates() ? deduplication_key(*publish.message) : "";
      const Space space = queue->space_for(publish.traits);
      if (!key.empty() && (queue->seen_keys().has_seen(key, space) ||
                           keys.contains({queue.get(), key, Space::durable}) ||
                           !keys.emplace(queue.get(), key, space).second)) {
        continue;
      }
      Tally& total = incoming[queue.get()];
      total += {1, publish.message->body().size()};
      if (queue->has_room_for(total)) continue;
      return amqp::error(amqp::ReplyCode::precondition_failed,
                         "transaction not committed: {} is full", queue->describe());
    }
  }
  return {};
}

// Another consumer, or a replay, will do that work again, and its results must not appear twice.
amqp::MaybeError Transaction::check_cursors() const {
  for (const auto& [delivery, outcome] : settlements_) {
    const Consumer& consumer = *delivery.consumer;
    if (!consumer.reader || !consumer.reader->is_void(delivery.receipt)) continue;
    return amqp::error(amqp::ReplyCode::precondition_failed,
                       "transaction not committed: the cursor of delivery {} from {} has been "
                       "reset, deleted or taken over",
                       delivery.tag, consumer.queue->describe());
  }
  return {};
}

amqp::MaybeError Transaction::commit() {
  const KeyQuestions questions = std::exchange(key_questions_, {});
  if (auto failure = questions.failure()) return failure;
  if (auto failure = check_room()) return failure;
  if (auto failure = check_cursors()) return failure;

  const std::vector<Routed> published = std::exchange(publishes_, {});
  for (const Routed& routed : published) {
    for (std::size_t index = 0; index < routed.queues.size(); ++index) {
      Queue& queue = *routed.queues[index];
      const Publish& version = routed.versions.for_queue(index);
      if (!queue.deleted()) queue.publish_once(version.message, version.traits);
    }
    const std::vector<std::string_view> addresses{routed.reply_addresses.begin(),
                                                  routed.reply_addresses.end()};
    reply_or_return(link_, routed.versions.original(), !routed.queues.empty(), addresses);
  }
  for (const auto& [delivery, outcome] : std::exchange(settlements_, {})) {
    deliveries_.finish(delivery, outcome);
  }
  for (const Routed& routed : published) {
    for (const auto& queue : routed.queues)
      queue->deliver_if_fleeting(routed.versions.original().traits);
  }
  Journal& journal = link_.context().journal;
  if (journal.is_committed(journal.last_durable())) {
    claim_.set(0);
  } else {
    journal.await(written_, journal.last_durable());
  }
  return {};
}

void Transaction::roll_back() {
  std::vector<Delivery> unsettled;
  unsettled.reserve(settlements_.size());
  for (Settlement& undone : std::exchange(settlements_, {})) {
    unsettled.push_back(std::move(undone.delivery));
  }
  deliveries_.put_back(std::move(unsettled));
  publishes_ = std::vector<Routed>{};
  key_questions_ = {};
  claim_.set(0);
}

}  // namespace routing
