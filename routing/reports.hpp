#pragma once

#include <optional>
#include <vector>

#include "routing/commands.hpp"
#include "routing/definitions.hpp"
#include "routing/rules/policy.hpp"
#include "routing/stats.hpp"

// What a virtual host tells its operators. Every figure is exact when it is taken.
namespace routing {

// The figures of a queue that can be summed over many.
struct QueueLoad {
  QueueLoad& operator+=(const QueueLoad& other) {
    queues += other.queues;
    ready += other.ready;
    unacknowledged += other.unacknowledged;
    waiting += other.waiting;
    retrying += other.retrying;
    duplicates += other.duplicates;
    persistent += other.persistent;
    resident += other.resident;
    consumers += other.consumers;
    memory += other.memory;
    dead_letters_dropped += other.dead_letters_dropped;
    oldest_age = std::max(oldest_age, other.oldest_age);
    stats += other.stats;
    growth.ready += other.growth.ready;
    growth.unacknowledged += other.growth.unacknowledged;
    growth.waiting += other.growth.waiting;
    return *this;
  }
  std::uint64_t messages() const { return ready.count + unacknowledged.count + waiting.count; }
  std::uint64_t bytes() const { return ready.bytes + unacknowledged.bytes + waiting.bytes; }
  std::uint64_t delayed() const { return waiting.count - retrying; }

  std::size_t queues = 0;
  Tally ready;
  Tally unacknowledged;
  Tally persistent;
  Tally resident;
  std::size_t consumers = 0;
  std::size_t memory = 0;
  std::uint64_t dead_letters_dropped = 0;
  std::optional<Duration> oldest_age;  // Of a message, ready or unacknowledged.
  MessageReadings stats;
  struct {
    double ready = 0;
    double unacknowledged = 0;
    double waiting = 0;
  } growth;       // Messages a second.
  Tally waiting;  // Delayed or retrying.
  std::uint64_t retrying = 0;
  std::uint64_t duplicates = 0;  // Dropped by deduplication.
};

struct StreamReport {
  Offset first = 0;
  Offset next = 0;
  std::uint64_t weight = 0;  // What x-max-length-bytes counts.
  std::size_t cursors = 0;
  std::optional<std::uint64_t> longest_lag;
  std::optional<Offset> compacted;
};

struct CursorReport {
  std::string queue;
  std::string name;
  Offset position = 0;
  std::uint64_t lag = 0;
  std::size_t consumers = 0;
  std::size_t unacknowledged = 0;
};

struct QueueReport : QueueLoad {
  QueueDefinition definition;
  QueueType type{};
  bool exclusive = false;
  AppliedPolicies policies;
  std::optional<std::uint64_t> delivery_limit;
  std::optional<std::uint64_t> head_timestamp;  // The oldest message's own, if it is in memory.
  std::optional<WallTime> idle_since;
  std::optional<StreamReport> stream;
};

struct ExchangeReport {
  ExchangeDefinition definition;
  AppliedPolicies policies;
  MessageReadings stats;
};

struct ClientReport {
  ConnectionId id{};
  ClientInfo info;
  std::size_t channels = 0;
  bool blocked = false;
  Readings<OctetStat> octets;
};

struct ChannelReport {
  ClientInfo client;
  amqp::ChannelNumber number = 0;
  bool confirms = false;
  bool transactional = false;
  std::uint16_t prefetch = 0;
  std::uint16_t shared_prefetch = 0;
  std::size_t consumers = 0;
  std::size_t unacknowledged = 0;
  std::size_t unconfirmed = 0;
  std::size_t uncommitted = 0;
  std::size_t acks_uncommitted = 0;
  MessageReadings stats;
};

struct ConsumerReport {
  ClientInfo client;
  amqp::ChannelNumber channel = 0;
  std::string tag;
  std::string queue;
  bool no_ack = false;
  bool exclusive = false;
  bool competes = false;  // Its queue has a single active consumer, or it has a cursor.
  bool active = false;
  std::uint16_t prefetch = 0;
  Duration timeout{};
  amqp::FieldTable arguments;
};

struct HostReport : HostStats<Readings> {
  HostReport& operator+=(const HostReport& other) {
    publishes += other.publishes;
    for (std::size_t type = 0; type < by_type.size(); ++type) {
      by_type[type].deliveries += other.by_type[type].deliveries;
      by_type[type].dead_letters += other.by_type[type].dead_letters;
    }
    churn += other.churn;
    octets += other.octets;
    duplicates += other.duplicates;
    enqueued += other.enqueued;
    exchanges += other.exchanges;
    unreadable_queues += other.unreadable_queues;
    return *this;
  }
  void forget_rates() {
    publishes.recent = {};
    for (OfQueueType& type : by_type) {
      type.deliveries.recent = {};
      type.dead_letters.recent = {};
    }
    churn.recent = {};
    octets.recent = {};
  }
  std::uint64_t connections() const {
    return churn.total(ChurnStat::connection_created) - churn.total(ChurnStat::connection_closed);
  }
  std::uint64_t channels() const {
    return churn.total(ChurnStat::channel_created) - churn.total(ChurnStat::channel_closed);
  }
  MessageReadings messages() const {
    MessageReadings all = publishes;
    for (const OfQueueType& type : by_type) all += type.deliveries;
    return all;
  }

  // As the sum of all queues' own, though with those that are gone.
  MessageReadings of_queues() const {
    MessageReadings all;
    for (const OfQueueType& type : by_type) all += type.deliveries;
    all.totals[static_cast<std::size_t>(MessageStat::publish)] = enqueued;
    return all;
  }

  std::size_t exchanges = 0;
  std::size_t unreadable_queues = 0;
};

}  // namespace routing
