#pragma once

#include "routing/core/meter.hpp"

// What a virtual host counts, since the broker started.
namespace routing {

enum class MessageStat : std::uint8_t {
  publish,
  publish_to_confirm,  // On a channel in confirm mode.
  routed,              // Once for each queue that a publish reached.
  confirm,
  return_unroutable,
  drop_unroutable,
  deliver,
  deliver_no_ack,
  get,
  get_no_ack,
  get_empty,
  redeliver,
  ack,
  count,
};
using MessageMeter = Meter<MessageStat>;
using MessageReadings = Readings<MessageStat>;

inline MessageStat delivery_stat(bool is_get, bool no_ack) {
  if (is_get) return no_ack ? MessageStat::get_no_ack : MessageStat::get;
  return no_ack ? MessageStat::deliver_no_ack : MessageStat::deliver;
}

// Messages handed out, by any means.
inline std::uint64_t delivered(const MessageReadings::Counts& counts) {
  using enum MessageStat;
  std::uint64_t sum = 0;
  for (const MessageStat stat : {deliver, deliver_no_ack, get, get_no_ack}) {
    sum += counts[static_cast<std::size_t>(stat)];
  }
  return sum;
}

enum class ChurnStat : std::uint8_t {
  connection_created,
  connection_closed,
  channel_created,
  channel_closed,
  queue_declared,
  queue_created,
  queue_deleted,
  count,
};

enum class OctetStat : std::uint8_t { received, sent, count };

// The reasons have the numbers of DeathReason.
enum class DeathStat : std::uint8_t { dropped, rejected, delivery_limit, expired, maxlen, count };

// A host's statistics, as Meters or as their Readings.
template <template <typename> typename Form>
struct HostStats {
  struct OfQueueType {
    Form<MessageStat> deliveries;
    Form<DeathStat> dead_letters;
  };

  Form<MessageStat> publishes;
  std::array<OfQueueType, 3> by_type;  // In the order of QueueType.
  Form<ChurnStat> churn;
  Form<OctetStat> octets;
  std::uint64_t enqueued = 0;
  std::uint64_t duplicates = 0;
};

}  // namespace routing
