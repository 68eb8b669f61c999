#include "routing/queue/queue_options.hpp"

#include <algorithm>
#include <array>

#include "routing/arguments.hpp"

namespace routing {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t quorum_delivery_limit = 20;
constexpr std::int64_t highest_priority = 255;

// The arguments that a redeclaration must repeat, by who takes them.
constexpr std::array common_keys{"x-max-length-bytes"sv, "x-message-deduplication"sv,
                                 "x-cache-ttl"sv, "x-queue-leader-locator"sv};
constexpr std::array queue_keys{"x-expires"sv,
                                "x-message-ttl"sv,
                                "x-dead-letter-exchange"sv,
                                "x-dead-letter-routing-key"sv,
                                "x-max-length"sv,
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
                                "x-message-groups"sv};
constexpr std::array quorum_keys{"x-dead-letter-strategy"sv, "x-quorum-initial-group-size"sv};
constexpr std::array stream_keys{"x-max-age"sv, "x-stream-compaction-key"sv,
                                 "x-stream-tombstone-ttl"sv, "x-stream-max-segment-size-bytes"sv,
                                 "x-initial-cluster-size"sv};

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
  const bool is_quorum = options.type == QueueType::quorum;
  options.counts_deliveries = limit || is_quorum || options.backoff || options.visibility_timeout;
  // A negative limit means none.
  if (const std::int64_t returns = limit.value_or(is_quorum ? quorum_delivery_limit : -1);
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
void check_rabbitmq_hints(ArgumentReader& in) {
  in.choice("x-queue-mode", {"default", "lazy"});
  in.integer("x-queue-version", 1, 2);
  in.choice("x-queue-leader-locator", {"client-local", "balanced", "random", "least-leaders"});
  in.choice("x-dead-letter-strategy", {"at-most-once", "at-least-once"});
  in.integer("x-quorum-initial-group-size", 1);
  in.integer("x-initial-cluster-size", 1);
  in.integer("x-stream-max-segment-size-bytes", 0);
  in.integer("x-stream-filter-size-bytes", 16, 255);
}

void read_queue_features(ArgumentReader& in, QueueOptions& options) {
  options.single_active_consumer = in.boolean("x-single-active-consumer").value_or(false);
  options.max_priority =
      static_cast<std::uint8_t>(in.integer("x-max-priority", 0, highest_priority).value_or(0));
  options.message_ttl = in.duration("x-message-ttl", 0).value_or(forever);
  options.expires = in.duration("x-expires", 1);
  options.visibility_timeout = in.duration("x-visibility-timeout", 1);
  options.backoff = Backoff::read(in);
  options.has_groups = in.boolean("x-message-groups").value_or(false);
  read_limits(in, options);
  read_dead_lettering(in, options);
}

}  // namespace

bool takes_argument(QueueType type, std::string_view key) {
  const auto is_in = [key](const auto& keys) { return std::ranges::find(keys, key) != keys.end(); };
  if (is_in(quorum_keys)) return type == QueueType::quorum;
  return !(type == QueueType::stream ? is_in(queue_keys) : is_in(stream_keys));
}

QueueType type_named_in(amqp::TableView arguments) {
  return queue_type_named(type_in(arguments)).value_or(QueueType::classic);
}

amqp::Result<QueueOptions> QueueOptions::parse(amqp::TableView arguments,
                                               const std::string& subject) {
  ArgumentReader in{arguments, subject};
  QueueOptions options;
  in.choice("x-queue-type", {"classic", "quorum", "stream"});
  options.type = type_named_in(arguments);
  if (options.type == QueueType::stream) {
    options.stream = StreamOptions::read(in);
  } else {
    read_queue_features(in, options);
  }
  options.consumer_timeout = in.duration("x-consumer-timeout", 1);
  read_deduplication(in, options);
  check_rabbitmq_hints(in);
  for (const auto& [key, value] : arguments) {
    if (in.failure()) break;
    if (!takes_argument(options.type, key)) in.refuse_for_type(key, name_of(options.type));
  }
  if (const auto& failure = in.failure()) return *failure;
  return options;
}

void default_to(QueueType type, QueueDefinition& queue) {
  if (type != QueueType::classic && queue.durable && !queue.auto_delete &&
      !queue.arguments.view().find("x-queue-type")) {
    queue.arguments.add_text("x-queue-type", name_of(type));
  }
}

amqp::MaybeError check_flags(const QueueOptions& options, const QueueDefinition& queue,
                             bool exclusive, const std::string& subject) {
  const auto invalid = [&](std::string_view property) {
    return amqp::error(amqp::ReplyCode::precondition_failed, "invalid property '{}' for {}",
                       property, subject);
  };
  if (!options.stores_all()) return {};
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
      .arguments(queue_keys, theirs, ours)
      .arguments(common_keys, theirs, ours)
      .arguments(quorum_keys, theirs, ours)
      .arguments(stream_keys, theirs, ours)
      .failure();
}

}  // namespace routing
