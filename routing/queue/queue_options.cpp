#include "routing/queue/queue_options.hpp"

#include <array>

#include "routing/arguments.hpp"

namespace routing {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t quorum_delivery_limit = 20;
constexpr std::int64_t highest_priority = 255;

constexpr std::array compared_keys{"x-expires"sv,
                                   "x-message-ttl"sv,
                                   "x-dead-letter-exchange"sv,
                                   "x-dead-letter-routing-key"sv,
                                   "x-dead-letter-strategy"sv,
                                   "x-max-length"sv,
                                   "x-max-length-bytes"sv,
                                   "x-max-priority"sv,
                                   "x-overflow"sv,
                                   "x-queue-mode"sv,
                                   "x-queue-version"sv,
                                   "x-single-active-consumer"sv,
                                   "x-delivery-limit"sv,
                                   "x-delayed-retry-type"sv,
                                   "x-delayed-retry-min"sv,
                                   "x-delayed-retry-max"sv,
                                   "x-delayed-retry-factor"sv,
                                   "x-delayed-retry-jitter"sv,
                                   "x-visibility-timeout"sv,
                                   "x-message-deduplication"sv,
                                   "x-cache-ttl"sv,
                                   "x-message-groups"sv,
                                   "x-quorum-initial-group-size"sv,
                                   "x-queue-leader-locator"sv};

std::string_view type_in(amqp::TableView arguments) {
  return arguments.find_text("x-queue-type").value_or("classic");
}

void read_limits(ArgumentReader& in, QueueOptions& options) {
  if (const auto count = in.integer("x-max-length", 0)) options.max.count = *count;
  if (const auto bytes = in.integer("x-max-length-bytes", 0)) options.max.bytes = *bytes;
  const auto overflow =
      in.choice("x-overflow", {"drop-head", "reject-publish", "reject-publish-dlx"});
  if (overflow == "reject-publish") options.overflow = Overflow::reject_publish;
  if (overflow == "reject-publish-dlx") options.overflow = Overflow::reject_publish_dlx;

  const auto limit = in.integer("x-delivery-limit");
  options.counts_deliveries =
      limit || options.quorum || options.backoff || options.visibility_timeout;
  // A negative limit means none.
  if (const std::int64_t returns = limit.value_or(options.quorum ? quorum_delivery_limit : -1);
      returns >= 0) {
    options.delivery_limit = returns;
  }
}

void read_dead_lettering(ArgumentReader& in, QueueOptions& options) {
  options.dead_letter_exchange = in.name("x-dead-letter-exchange");
  options.dead_letter_routing_key = in.name("x-dead-letter-routing-key");
  if (options.dead_letter_routing_key && !options.dead_letter_exchange) {
    in.refuse("x-dead-letter-routing-key", "expected x-dead-letter-exchange beside it");
  }
}

void read_deduplication(ArgumentReader& in, QueueOptions& options) {
  options.deduplicates = in.boolean("x-message-deduplication").value_or(false);
  options.cache_ttl = in.duration("x-cache-ttl", 1).value_or(options.cache_ttl);
  if (in.has("x-cache-ttl") && !in.has("x-message-deduplication")) {
    in.refuse("x-cache-ttl", "expected x-message-deduplication beside it");
  }
}

// These choose among RabbitMQ's ways to store and place a queue. Ours meets each choice's promise,
// so they are only checked.
void check_rabbitmq_hints(ArgumentReader& in, const QueueOptions& options) {
  in.choice("x-queue-mode", {"default", "lazy"});
  in.integer("x-queue-version", 1, 2);
  in.choice("x-queue-leader-locator", {"client-local", "balanced", "random", "least-leaders"});
  in.choice("x-dead-letter-strategy", {"at-most-once", "at-least-once"});
  in.integer("x-quorum-initial-group-size", 1);
  for (const auto key : {"x-max-age", "x-stream-max-segment-size-bytes"}) {
    in.refuse_for_type(key, options.type());
  }
  if (options.quorum) return;
  for (const auto key : {"x-dead-letter-strategy", "x-quorum-initial-group-size"}) {
    in.refuse_for_type(key, options.type());
  }
}

}  // namespace

amqp::Result<QueueOptions> QueueOptions::parse(amqp::TableView arguments,
                                               const std::string& subject) {
  ArgumentReader in{arguments, subject};
  QueueOptions options;
  options.quorum = in.choice("x-queue-type", {"classic", "quorum"}) == "quorum";
  options.single_active_consumer = in.boolean("x-single-active-consumer").value_or(false);
  options.max_priority =
      static_cast<std::uint8_t>(in.integer("x-max-priority", 0, highest_priority).value_or(0));
  options.message_ttl = in.duration("x-message-ttl", 0).value_or(forever);
  options.expires = in.duration("x-expires", 1);
  options.consumer_timeout = in.duration("x-consumer-timeout", 1);
  options.visibility_timeout = in.duration("x-visibility-timeout", 1);
  options.backoff = Backoff::read(in);
  options.has_groups = in.boolean("x-message-groups").value_or(false);
  read_deduplication(in, options);
  read_limits(in, options);
  read_dead_lettering(in, options);
  check_rabbitmq_hints(in, options);
  if (const auto& failure = in.failure()) return *failure;
  return options;
}

void default_to_quorum(QueueDefinition& queue) {
  if (queue.durable && !queue.auto_delete && !queue.arguments.view().find("x-queue-type")) {
    queue.arguments.add_text("x-queue-type", "quorum");
  }
}

amqp::MaybeError check_flags(const QueueOptions& options, const QueueDefinition& queue,
                             bool exclusive, const std::string& subject) {
  const auto invalid = [&](std::string_view property) {
    return amqp::error(amqp::ReplyCode::precondition_failed, "invalid property '{}' for {}",
                       property, subject);
  };
  if (!options.quorum) return {};
  if (queue.auto_delete) return invalid("auto-delete");
  if (exclusive) return invalid("exclusive-owner");
  if (!queue.durable) return invalid("non-durable");
  return {};
}

amqp::MaybeError check_equivalent(const QueueDefinition& received, const QueueDefinition& current,
                                  const std::string& subject) {
  const amqp::TableView theirs = received.arguments.view();
  const amqp::TableView ours = current.arguments.view();
  Equivalence same{subject};
  same.flag("durable", received.durable, current.durable)
      .flag("auto_delete", received.auto_delete, current.auto_delete);
  if (!theirs.find("x-queue-type") && type_in(ours) != "classic") {
    same.arguments(std::array{"x-queue-type"sv}, theirs, ours);
  }
  return same.text("x-queue-type", type_in(theirs), type_in(ours))
      .arguments(compared_keys, theirs, ours)
      .failure();
}

}  // namespace routing
