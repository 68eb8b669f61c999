#pragma once

#include <limits>
#include <optional>
#include <string>

#include "amqp/error.hpp"
#include "routing/definitions.hpp"
#include "routing/queue/backoff.hpp"
#include "routing/stream/stream_options.hpp"

namespace routing {

enum class Overflow : std::uint8_t { drop_head, reject_publish, reject_publish_dlx };

inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

// What a queue's arguments ask for.
struct QueueOptions {
  // `subject` names the queue in an error.
  static amqp::Result<QueueOptions> parse(amqp::TableView arguments, const std::string& subject);

  // Whatever a message's delivery mode.
  bool stores_all() const { return type != QueueType::classic; }
  // True if a publish must look at a message's headers for it.
  bool reads_ids() const { return deduplicates || has_groups || stream.compacts(); }
  bool allows(Tally length) const { return length.count <= max.count && length.bytes <= max.bytes; }

  QueueType type = QueueType::classic;
  bool single_active_consumer = false;
  bool deduplicates = false;
  bool has_groups = false;
  bool counts_deliveries = false;
  std::uint8_t max_priority = 0;
  Overflow overflow = Overflow::drop_head;
  Tally max{unlimited, unlimited};
  std::uint64_t delivery_limit = unlimited;
  Duration message_ttl = forever;
  Duration cache_ttl = std::chrono::minutes{5};
  std::optional<Duration> expires;
  std::optional<Duration> consumer_timeout;
  std::optional<Duration> visibility_timeout;
  std::optional<Backoff> backoff;
  std::optional<std::string> dead_letter_exchange;
  std::optional<std::string> dead_letter_routing_key;
  StreamOptions stream;
};

// False if only other types take it.
bool takes_argument(QueueType type, std::string_view key);
QueueType type_named_in(amqp::TableView arguments);

// Gives a declaration that names no type this one, if its flags allow that.
void default_to(QueueType type, QueueDefinition& queue);

// Whether a queue of that type can have these flags.
amqp::MaybeError check_flags(const QueueOptions& options, const QueueDefinition& queue,
                             bool exclusive, const std::string& subject);

// Whether declaring `received` is the same as having declared `current`.
amqp::MaybeError check_equivalent(const QueueDefinition& received, const QueueDefinition& current,
                                  const std::string& subject);

}  // namespace routing
