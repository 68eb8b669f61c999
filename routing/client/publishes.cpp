#include "routing/client/publishes.hpp"

#include "amqp/properties.hpp"

namespace routing {

amqp::MaybeError Publishes::take(Publish& publish, Transaction* transaction) {
  if (publish.extends_hold) return extend_hold(publish);
  const auto routed = route_publish(link_, publish, deliveries_.reply_address());
  if (!routed) return routed.error();
  const Route& route = **routed;
  if (!awaits_keys() && (!route.reads_ids || transaction != nullptr)) {
    return enqueue_or_hold(std::move(publish), route, transaction);
  }

  // Anew each time, since the route may have changed.
  KeyQuestions questions;
  questions.ask(route.queues, *publish.message);
  if (!questions.are_answered(retry_)) {
    key_questions_ = std::move(questions);
    return {};
  }
  key_questions_ = {};
  if (auto failure = questions.failure()) return failure;
  return enqueue_or_hold(std::move(publish), route, transaction);
}

amqp::MaybeError Publishes::enqueue_or_hold(Publish&& publish, const Route& route,
                                            Transaction* transaction) {
  count_routed(link_, route);
  const bool has_delayed = route.first_delayed < route.queues.size();
  if (transaction == nullptr && !has_delayed) {
    enqueue(route, publish, [&](std::size_t /*index*/) -> const Publish& { return publish; });
    return {};
  }

  Versions versions{std::move(publish)};
  if (has_delayed) {
    if (auto failure = versions.delay_from(route.first_delayed)) return failure;
  }
  if (transaction != nullptr) return transaction->add(std::move(versions), route);
  enqueue(route, versions.original(),
          [&](std::size_t index) -> const Publish& { return versions.for_queue(index); });
  return {};
}

template <typename VersionFor>
void Publishes::enqueue(const Route& route, const Publish& original, VersionFor version_for) {
  bool accepted = true;
  bool stored = false;
  for (std::size_t index = 0; index < route.queues.size(); ++index) {
    Queue& queue = *route.queues[index];
    const Publish& version = version_for(index);
    const bool deduplicates = route.reads_ids && queue.deduplicates();
    const bool taken = deduplicates ? queue.publish_once(version.message, version.traits)
                                    : queue.publish(version.message, version.traits);
    if (deduplicates) queue.deliver_if_fleeting(version.traits);
    accepted = accepted && taken;
    // The original of a duplicate may be stored, whatever the duplicate's own delivery mode.
    stored = stored || (taken && (deduplicates || queue.stores(version.traits)));
  }
  reply_or_return(link_, original, !route.queues.empty(), route.reply_addresses);
  if (confirms_) confirms_->add(accepted, stored ? link_.context().journal.pending() : CommitId{});
}

// It acts at once, also in a transaction. One that comes too late is as a message with no route.
amqp::MaybeError Publishes::extend_hold(const Publish& request) {
  const auto is_held =
      deliveries_.extend(amqp::Properties::of(request.message->properties()).header_fields());
  if (!is_held) return is_held.error();
  reply_or_return(link_, request, *is_held, {});
  if (confirms_) confirms_->add(/*accepted=*/true, CommitId{});
  return {};
}

}  // namespace routing
