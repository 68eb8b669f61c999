// The metrics of queues, streams, channels and connections: summed, or for each.

#include "server/management/metrics.hpp"

#include <concepts>
#include <queue>

#include "server/management/metric_columns.hpp"
#include "server/management/node_metrics.hpp"
#include "server/management/reports.hpp"
#include "server/management/views.hpp"
#include "server/runtime/hosts.hpp"

namespace server::management {
namespace {

using routing::ChannelReport;
using routing::CursorReport;
using routing::Inspector;
using routing::MessageStat;
using routing::QueueLoad;
using routing::QueueReport;

// The plain endpoint must stay small, however many queues and cursors there are.
constexpr std::size_t most_ranked_rows = 1000;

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

std::string labels_of(const HostRunner& host, const CursorReport& cursor) {
  return labels({{"vhost", host.name()}, {"queue", cursor.queue}, {"cursor", cursor.name}});
}

// The objects that have the highest values in one column.
template <typename Report>
class Ranking {
 public:
  explicit Ranking(Column<Report> column) : column_(std::move(column)) {}

  void offer(const HostRunner& host, const std::derived_from<Report> auto& report) {
    const double value = column_.value(report);
    if (rows_.size() == most_ranked_rows) {
      if (value <= rows_.top().first) return;
      rows_.pop();
    }
    rows_.emplace(value, labels_of(host, report));
  }

  Exposition::Table finish() && {
    Exposition::Table table{{{std::string{column_.name}, column_.help}}};
    for (; !rows_.empty(); rows_.pop()) table.add_row(rows_.top().second, {&rows_.top().first, 1});
    return table;
  }

 private:
  using Sample = std::pair<double, std::string>;

  Column<Report> column_;
  std::priority_queue<Sample, std::vector<Sample>, std::greater<>> rows_;
};

std::vector<CursorReport> all_named_cursors(const Inspector& host, routing::Bookmark& from) {
  return host.named_cursors(from, std::nullopt);
}

bool has_published(const ChannelReport& channel) {
  return channel.stats.total(MessageStat::publish) > 0;
}

template <typename Report>
using Visitor = std::function<void(const HostRunner&, const Report&)>;

// Shows each object to its visitor on the way. `on_cursor` may be empty.
Census take_census(const HostList& hosts, const Visitor<QueueReport>& on_queue,
                   const Visitor<CursorReport>& on_cursor,
                   const Visitor<ChannelReport>& on_channel) {
  Census census;
  for (const auto& host : hosts) {
    bool has_cursors = false;
    for_each_report(*host, &Inspector::queues, [&](const QueueReport& queue) {
      census.load += queue;
      has_cursors = has_cursors || (queue.stream && queue.stream->cursors > 0);
      on_queue(*host, queue);
    });
    if (has_cursors && on_cursor) {
      for_each_report(*host, all_named_cursors,
                      [&](const CursorReport& cursor) { on_cursor(*host, cursor); });
    }
    for_each_report(*host, &Inspector::channels, [&](const ChannelReport& channel) {
      census.publishers += has_published(channel) ? 1 : 0;
      on_channel(*host, channel);
    });
  }
  return census;
}

Response summed(Call& call) {
  Ranking ages{age_column()};
  Ranking lags{lag_column()};
  ChannelReport channels;
  const Census census = take_census(
      call.broker.hosts.all(),
      [&](const HostRunner& host, const QueueReport& queue) {
        // A stream's messages are old by design, and would crowd out the queues that are stuck.
        if (!queue.stream) ages.offer(host, queue);
      },
      [&](const HostRunner& host, const CursorReport& cursor) { lags.offer(host, cursor); },
      [&](const HostRunner& /*host*/, const ChannelReport& channel) {
        channels.consumers += channel.consumers;
        channels.unacknowledged += channel.unacknowledged;
        channels.unconfirmed += channel.unconfirmed;
      });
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
  out.add(std::move(ages).finish());
  out.add(std::move(lags).finish());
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
  with_age.push_back(age_column());
  auto queues = chosen(std::move(with_age));
  auto streams = chosen(stream_columns());
  auto cursors = chosen(Columns<CursorReport>{position_column(), lag_column()});
  auto channels = chosen(channel_columns());
  auto connections = chosen(connection_columns());

  const Visitor<CursorReport> add_cursor = [&](const HostRunner& host, const CursorReport& cursor) {
    cursors.add(labels_of(host, cursor), cursor);
  };
  const Census census = take_census(
      hosts,
      [&](const HostRunner& host, const QueueReport& queue) {
        queues.add(labels_of(host, queue), queue);
        if (queue.stream) streams.add(labels_of(host, queue), *queue.stream);
      },
      cursors.columns.empty() ? nullptr : add_cursor,
      [&](const HostRunner& host, const ChannelReport& channel) {
        channels.add(labels({{"vhost", host.name()},
                             {"channel", channel_name(channel.client, channel.number)}}),
                     channel);
      });
  for (const auto& host : hosts) {
    for_each_report(*host, &Inspector::clients, [&](const routing::ClientReport& client) {
      connections.add(labels({{"vhost", host->name()}, {"channel", client.info.facts->name}}),
                      client.octets);
    });
  }
  out.add(std::move(queues.table));
  out.add(std::move(streams.table));
  out.add(std::move(cursors.table));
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
