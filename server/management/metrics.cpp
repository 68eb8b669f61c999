// The metrics of queues, channels and connections: summed, or for each.

#include "server/management/metrics.hpp"

#include <queue>

#include "server/management/listing.hpp"
#include "server/management/node_metrics.hpp"
#include "server/management/views.hpp"
#include "server/runtime/hosts.hpp"

namespace server::management {
namespace {

using namespace std::chrono_literals;
using routing::ChannelReport;
using routing::Inspector;
using routing::MessageStat;
using routing::OctetStat;
using routing::QueueLoad;
using routing::QueueReport;
using Octets = routing::Readings<OctetStat>;

// The plain endpoint must stay small, however many queues there are.
constexpr std::size_t most_ages_in_summary = 1000;

template <typename Report>
struct Column {
  std::string_view family;  // As /metrics/detailed selects them.
  std::string_view name;    // After "rabbitmq_", unless it is one of our own.
  std::string_view help;
  std::function<double(const Report&)> value;
};
template <typename Report>
using Columns = std::vector<Column<Report>>;

auto total(MessageStat stat) {
  return [stat](const auto& report) { return report.stats.total(stat); };
}

const Metric& age_metric() {
  static const Metric age{"leveret_queue_oldest_message_age_seconds",
                          "Age of the oldest message, ready or unacknowledged"};
  return age;
}

double age_of(const QueueLoad& queue) {
  return std::chrono::duration<double>{queue.oldest_age.value_or(0us)}.count();
}

Columns<QueueLoad> queue_columns() {
  using Q = const QueueLoad&;
  constexpr std::string_view coarse = "queue_coarse_metrics";
  constexpr std::string_view fine = "queue_metrics";
  constexpr std::string_view flow = "queue_delivery_metrics";
  return {
      {coarse, "queue_messages", "Messages: ready, unacknowledged, delayed or retrying",
       [](Q q) { return q.messages(); }},
      {coarse, "queue_messages_ready", "Messages ready for delivery",
       [](Q q) { return q.ready.count; }},
      {coarse, "queue_messages_unacked", "Messages delivered and not yet acknowledged",
       [](Q q) { return q.unacknowledged.count; }},
      {"queue_consumer_count", "queue_consumers", "Consumers on a queue",
       [](Q q) { return q.consumers; }},
      {fine, "queue_consumer_utilisation", "How well consumers keep up, from 0 to 1",
       consumer_capacity},
      {fine, "queue_consumer_capacity", "How well consumers keep up, from 0 to 1",
       consumer_capacity},
      {fine, "queue_process_memory_bytes", "Memory that a queue holds",
       [](Q q) { return q.memory; }},
      {fine, "queue_messages_ram", "Messages in memory", [](Q q) { return q.resident.count; }},
      {fine, "queue_messages_persistent", "Messages that survive a restart",
       [](Q q) { return q.persistent.count; }},
      {fine, "queue_messages_bytes", "Size of all bodies", [](Q q) { return q.bytes(); }},
      {fine, "queue_messages_ready_bytes", "Size of the ready bodies",
       [](Q q) { return q.ready.bytes; }},
      {fine, "queue_messages_unacked_bytes", "Size of the unacknowledged bodies",
       [](Q q) { return q.unacknowledged.bytes; }},
      {"queue_exchange_metrics", "queue_messages_published_total", "Messages put in a queue",
       total(MessageStat::publish)},
      {flow, "queue_messages_delivered_total", "Deliveries to consumers that do not acknowledge",
       total(MessageStat::deliver_no_ack)},
      {flow, "queue_messages_delivered_ack_total", "Deliveries to consumers that acknowledge",
       total(MessageStat::deliver)},
      {flow, "queue_messages_redelivered_total", "Deliveries marked as redelivered",
       total(MessageStat::redeliver)},
      {flow, "queue_messages_acked_total", "Messages acknowledged", total(MessageStat::ack)},
      {flow, "queue_get_total", "Gets not to be acknowledged", total(MessageStat::get_no_ack)},
      {flow, "queue_get_ack_total", "Gets to be acknowledged", total(MessageStat::get)},
      {flow, "queue_get_empty_total", "Gets that found no message", total(MessageStat::get_empty)},
      {fine, "leveret_queue_messages_delayed", "Messages whose delivery time has not come",
       [](Q q) { return q.delayed(); }},
      {fine, "leveret_queue_messages_retrying",
       "Messages that have come back and wait out their backoff", [](Q q) { return q.retrying; }},
      {fine, "leveret_queue_messages_deduplicated_total", "Publishes dropped as duplicates",
       [](Q q) { return q.duplicates; }},
      {fine, "leveret_queue_dead_letters_dropped_total", "Dead letters that had nowhere to go",
       [](Q q) { return q.dead_letters_dropped; }}};
}

Columns<ChannelReport> channel_columns() {
  using C = const ChannelReport&;
  constexpr std::string_view state = "channel_metrics";
  constexpr std::string_view in = "channel_exchange_metrics";
  constexpr std::string_view out = "channel_queue_metrics";
  return {
      {state, "channel_consumers", "Consumers on a channel", [](C c) { return c.consumers; }},
      {state, "channel_messages_unacked", "Messages delivered and not yet acknowledged",
       [](C c) { return c.unacknowledged; }},
      {state, "channel_messages_unconfirmed", "Messages published and not yet confirmed",
       [](C c) { return c.unconfirmed; }},
      {in, "channel_messages_published_total", "Messages published", total(MessageStat::publish)},
      {in, "channel_messages_confirmed_total", "Messages confirmed", total(MessageStat::confirm)},
      {in, "channel_messages_unroutable_dropped_total",
       "Messages that reached no queue and were dropped", total(MessageStat::drop_unroutable)},
      {in, "channel_messages_unroutable_returned_total",
       "Messages that reached no queue and were returned", total(MessageStat::return_unroutable)},
      {out, "channel_messages_delivered_total", "Deliveries to consumers that do not acknowledge",
       total(MessageStat::deliver_no_ack)},
      {out, "channel_messages_delivered_ack_total", "Deliveries to consumers that acknowledge",
       total(MessageStat::deliver)},
      {out, "channel_messages_redelivered_total", "Deliveries marked as redelivered",
       total(MessageStat::redeliver)},
      {out, "channel_messages_acked_total", "Messages acknowledged", total(MessageStat::ack)},
      {out, "channel_get_total", "Gets not to be acknowledged", total(MessageStat::get_no_ack)},
      {out, "channel_get_ack_total", "Gets to be acknowledged", total(MessageStat::get)},
      {out, "channel_get_empty_total", "Gets that found no message",
       total(MessageStat::get_empty)}};
}

Columns<Octets> connection_columns() {
  constexpr std::string_view family = "connection_coarse_metrics";
  return {{family, "connection_incoming_bytes_total", "Bytes received",
           [](const Octets& o) { return o.total(OctetStat::received); }},
          {family, "connection_outgoing_bytes_total", "Bytes sent",
           [](const Octets& o) { return o.total(OctetStat::sent); }}};
}

// A table that is filled from reports.
template <typename Report>
struct Sheet {
  Sheet(Columns<Report> chosen, std::string_view prefix) : columns(std::move(chosen)) {
    for (const auto& column : columns) {
      table.metrics.push_back(
          {fmt::format("{}{}", column.name.starts_with("leveret_") ? "" : prefix, column.name),
           column.help});
    }
  }
  void add(std::string row_labels, const Report& report) {
    table.labels.push_back(std::move(row_labels));
    for (const auto& column : columns) table.values.push_back(column.value(report));
  }

  Columns<Report> columns;
  Exposition::Table table;
};

std::string labels_of(const HostRunner& host, const QueueReport& queue) {
  return labels({{"vhost", host.name()}, {"queue", queue.definition.name}});
}

bool has_published(const ChannelReport& channel) {
  return channel.stats.total(MessageStat::publish) > 0;
}

Response summed(Call& call) {
  using Age = std::pair<double, std::string>;
  std::priority_queue<Age, std::vector<Age>, std::greater<>> oldest;
  Census census;
  ChannelReport channels;
  for (const auto& host : call.broker.hosts.all()) {
    for_each_report(*host, &Inspector::queues, [&](const QueueReport& queue) {
      census.load += queue;
      if (oldest.size() == most_ages_in_summary) {
        if (age_of(queue) <= oldest.top().first) return;
        oldest.pop();
      }
      oldest.emplace(age_of(queue), labels_of(*host, queue));
    });
    for_each_report(*host, &Inspector::channels, [&](const ChannelReport& channel) {
      census.publishers += has_published(channel) ? 1 : 0;
      channels.consumers += channel.consumers;
      channels.unacknowledged += channel.unacknowledged;
      channels.unconfirmed += channel.unconfirmed;
    });
  }
  // Counters come from the hosts, or they would fall when a queue or a channel ends.
  const routing::HostReport report = call.broker.hosts.report();
  channels.stats = report.messages();
  QueueLoad queues = census.load;
  queues.stats = report.of_queues();
  queues.duplicates = report.duplicates;
  queues.dead_letters_dropped = 0;
  for (const auto& of_type : report.by_type)
    queues.dead_letters_dropped += of_type.dead_letters.total(routing::DeathStat::dropped);

  Exposition out;
  add_identity_metrics(out, call.broker, "aggregated");
  add_node_metrics(out, call.broker, report, census);
  const auto add_sum = [&]<typename Report>(Columns<Report> columns, const Report& sum) {
    Sheet<Report> sheet{std::move(columns), "rabbitmq_"};
    sheet.add({}, sum);
    out.add(std::move(sheet.table));
  };
  add_sum(queue_columns(), queues);
  add_sum(channel_columns(), channels);
  add_sum(connection_columns(), report.octets);
  Exposition::Table ages{{age_metric()}};
  for (; !oldest.empty(); oldest.pop()) ages.add_row(oldest.top().second, {&oldest.top().first, 1});
  out.add(std::move(ages));
  return std::move(out).finish();
}

// With `families`, only those.
Census add_each_object(Exposition& out, const HostList& hosts, std::string_view prefix,
                       const std::optional<std::vector<std::string>>& families) {
  const auto chosen = [&]<typename Report>(Columns<Report> columns) {
    std::erase_if(columns, [&](const auto& column) {
      return families && std::ranges::find(*families, column.family) == families->end();
    });
    return Sheet<Report>{std::move(columns), prefix};
  };
  Columns<QueueLoad> with_age = queue_columns();
  with_age.push_back({"queue_coarse_metrics", age_metric().name, age_metric().help, age_of});
  auto queues = chosen(std::move(with_age));
  auto channels = chosen(channel_columns());
  auto connections = chosen(connection_columns());

  Census census;
  for (const auto& host : hosts) {
    for_each_report(*host, &Inspector::queues, [&](const QueueReport& queue) {
      census.load += queue;
      queues.add(labels_of(*host, queue), queue);
    });
    for_each_report(*host, &Inspector::channels, [&](const ChannelReport& channel) {
      census.publishers += has_published(channel) ? 1 : 0;
      channels.add(labels({{"vhost", host->name()},
                           {"channel", channel_name(channel.client, channel.number)}}),
                   channel);
    });
    for_each_report(*host, &Inspector::clients, [&](const routing::ClientReport& client) {
      connections.add(labels({{"vhost", host->name()}, {"channel", client.info.facts->name}}),
                      client.octets);
    });
  }
  out.add(std::move(queues.table));
  out.add(std::move(channels.table));
  out.add(std::move(connections.table));
  return census;
}

Response per_object(Call& call) {
  Exposition out;
  add_identity_metrics(out, call.broker, "per-object");
  const Census census = add_each_object(out, call.broker.hosts.all(), "rabbitmq_", std::nullopt);
  add_node_metrics(out, call.broker, call.broker.hosts.report(), census);
  return std::move(out).finish();
}

Response detailed(Call& call) {
  HostList hosts = call.broker.hosts.all();
  if (const auto named = call.query.all("vhost"); !named.empty()) {
    std::erase_if(hosts, [&](const auto& host) {
      return std::ranges::find(named, host->name()) == named.end();
    });
  }
  std::vector<std::string> families = call.query.all("family");
  // In RabbitMQ the larger family includes this one.
  if (std::ranges::find(families, "queue_metrics") != families.end())
    families.emplace_back("queue_consumer_count");
  Exposition out;
  add_identity_metrics(out, call.broker, "detailed");
  add_each_object(out, hosts, "rabbitmq_detailed_", families);
  return std::move(out).finish();
}

}  // namespace

const Routes& metrics_routes() {
  static const Routes routes{{"GET", "/metrics", Role::monitoring, summed},
                             {"GET", "/metrics/per-object", Role::monitoring, per_object},
                             {"GET", "/metrics/detailed", Role::monitoring, detailed}};
  return routes;
}

}  // namespace server::management
