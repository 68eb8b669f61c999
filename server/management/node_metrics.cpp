#include "server/management/node_metrics.hpp"

#include "server/access/gate.hpp"
#include "server/catalog/lookups.hpp"
#include "server/cluster/tenure.hpp"
#include "server/identity.hpp"
#include "server/management/cluster_views.hpp"
#include "server/runtime/monitor.hpp"
#include "storage/engine.hpp"

namespace server::management {
namespace {

using namespace std::chrono_literals;
using routing::ChurnStat;
using routing::DeathStat;
using routing::HostReport;
using routing::MessageStat;

template <typename Stat>
struct Counter {
  std::string_view name;
  std::string_view help;
  Stat stat;
};

constexpr std::array<Counter<ChurnStat>, 7> churn_counters{
    {{"connections_opened", "Connections opened", ChurnStat::connection_created},
     {"connections_closed", "Connections closed", ChurnStat::connection_closed},
     {"channels_opened", "Channels opened", ChurnStat::channel_created},
     {"channels_closed", "Channels closed", ChurnStat::channel_closed},
     {"queues_declared", "Queue declarations", ChurnStat::queue_declared},
     {"queues_created", "Queues created", ChurnStat::queue_created},
     {"queues_deleted", "Queues deleted", ChurnStat::queue_deleted}}};

constexpr std::array<Counter<MessageStat>, 6> publish_counters{
    {{"received", "Messages published", MessageStat::publish},
     {"received_confirm", "Messages published in confirm mode", MessageStat::publish_to_confirm},
     {"routed", "Copies of published messages routed to queues", MessageStat::routed},
     {"confirmed", "Messages confirmed", MessageStat::confirm},
     {"unroutable_dropped", "Messages that reached no queue and were dropped",
      MessageStat::drop_unroutable},
     {"unroutable_returned", "Messages that reached no queue and were returned",
      MessageStat::return_unroutable}}};

constexpr std::array<Counter<MessageStat>, 7> delivery_counters{
    {{"delivered_consume_manual_ack", "Deliveries to consumers that acknowledge",
      MessageStat::deliver},
     {"delivered_consume_auto_ack", "Deliveries to consumers that do not acknowledge",
      MessageStat::deliver_no_ack},
     {"delivered_get_manual_ack", "Gets to be acknowledged", MessageStat::get},
     {"delivered_get_auto_ack", "Gets not to be acknowledged", MessageStat::get_no_ack},
     {"get_empty", "Gets that found no message", MessageStat::get_empty},
     {"redelivered", "Deliveries marked as redelivered", MessageStat::redeliver},
     {"acknowledged", "Messages acknowledged", MessageStat::ack}}};

constexpr std::array<Counter<DeathStat>, 4> death_counters{
    {{"dead_lettered_expired", "Messages dead-lettered on expiry", DeathStat::expired},
     {"dead_lettered_rejected", "Messages dead-lettered on rejection", DeathStat::rejected},
     {"dead_lettered_maxlen", "Messages dead-lettered by a length limit", DeathStat::maxlen},
     {"dead_lettered_delivery_limit", "Messages dead-lettered by a delivery limit",
      DeathStat::delivery_limit}}};

Metric global(std::string_view name, std::string_view help) {
  return {fmt::format("rabbitmq_global_messages_{}_total", name), help};
}

template <typename Stat, std::size_t Count>
std::vector<double> totals_of(const std::array<Counter<Stat>, Count>& counters,
                              const routing::Readings<Stat>& readings) {
  std::vector<double> row;
  row.reserve(Count + 1);
  for (const auto& counter : counters)
    row.push_back(static_cast<double>(readings.total(counter.stat)));
  return row;
}

void add_message_counters(Exposition& out, const HostReport& report) {
  const std::string protocol = labels({{"protocol", "amqp091"}});
  Exposition::Table publishes;
  for (const auto& counter : publish_counters)
    publishes.metrics.push_back(global(counter.name, counter.help));
  publishes.add_row(protocol, totals_of(publish_counters, report.publishes));
  out.add(std::move(publishes));

  Exposition::Table deliveries;
  Exposition::Table deaths;
  for (const auto& counter : delivery_counters)
    deliveries.metrics.push_back(global(counter.name, counter.help));
  deliveries.metrics.push_back(global("delivered", "Messages handed out, by push or by get"));
  for (const auto& counter : death_counters)
    deaths.metrics.push_back(global(counter.name, counter.help));
  constexpr std::array<std::string_view, 3> types{"rabbit_classic_queue", "rabbit_quorum_queue",
                                                  "rabbit_stream_queue"};
  for (std::size_t index = 0; index < types.size(); ++index) {
    const auto& of_type = report.by_type.at(index);
    std::vector<double> row = totals_of(delivery_counters, of_type.deliveries);
    row.push_back(static_cast<double>(routing::delivered(of_type.deliveries.totals)));
    deliveries.add_row(protocol + "," + labels({{"queue_type", types.at(index)}}), row);
    deaths.add_row(
        labels({{"queue_type", types.at(index)}, {"dead_letter_strategy", "at_least_once"}}),
        totals_of(death_counters, of_type.dead_letters));
  }
  out.add(std::move(deliveries));
  out.add(std::move(deaths));
}

void add_resources(Exposition& out, const Broker& broker) {
  const Monitor& monitor = broker.monitor;
  const ProcessUsage usage = ProcessUsage::current();
  out.add("rabbitmq_process_resident_memory_bytes", "Resident memory", usage.resident_bytes);
  out.add("rabbitmq_resident_memory_limit_bytes", "The memory limit", broker.settings.memory_limit);
  out.add("rabbitmq_disk_space_available_bytes", "Free space on the data directory's disk",
          monitor.disk_free());
  out.add("rabbitmq_disk_space_available_limit_bytes",
          "Free space under which publishers are blocked", monitor.disk_free_limit());
  out.add("rabbitmq_process_open_fds", "Open files", usage.open_files);
  out.add("rabbitmq_process_max_fds", "The limit on open files", usage.most_files);
  out.add("rabbitmq_erlang_uptime_seconds", "Time since the broker started",
          monitor.uptime() / 1.0s);
  out.add("rabbitmq_alarms_memory_used_watermark", "1 while memory is low",
          monitor.is_low_on_memory());
  out.add("rabbitmq_alarms_free_disk_space_watermark", "1 while the disk is low",
          monitor.is_low_on_disk());
  out.add("rabbitmq_alarms_file_descriptor_limit", "1 while files have all but run out",
          usage.is_short_of_files());
  out.add("leveret_alarms", "Reasons why the broker cannot take a message now",
          monitor.alarms().size());

  const storage::SyncTimes& syncs = broker.engine.sync_times();
  const std::vector<std::uint64_t> counts{syncs.counts.begin(), syncs.counts.end()};
  out.add_histogram({"leveret_sync_duration_seconds", "Time to write and sync one batch"},
                    storage::SyncTimes::upper_seconds, counts, syncs.total_seconds);
}

}  // namespace

void add_identity_metrics(Exposition& out, const Broker& broker, std::string_view endpoint) {
  const auto id = broker.catalog.find(global_key("internal_cluster_id"));
  out.add("rabbitmq_identity_info", "The names of the node and its cluster", 1,
          labels({{"rabbitmq_node", node_name()},
                  {"rabbitmq_cluster", cluster_name(broker.catalog)},
                  {"rabbitmq_cluster_permanent_id", id ? id->at("value").get<std::string>() : ""},
                  {"rabbitmq_endpoint", endpoint}}));
  out.add("rabbitmq_build_info", "The product, and the RabbitMQ release whose metrics it follows",
          1,
          labels({{"rabbitmq_version", rabbitmq_version},
                  {"prometheus_plugin_version", rabbitmq_version},
                  {"prometheus_client_version", "none"},
                  {"erlang_version", "none"},
                  {"product_name", product_name},
                  {"product_version", product_version}}));
}

void add_node_metrics(Exposition& out, const Broker& broker, const HostReport& report,
                      const Census& census) {
  out.add("rabbitmq_connections", "Open connections", report.connections());
  out.add("rabbitmq_channels", "Open channels", report.channels());
  out.add("rabbitmq_consumers", "Consumers", census.load.consumers);
  out.add("rabbitmq_queues", "Queues", census.load.queues);
  for (const auto& counter : churn_counters) {
    out.add(fmt::format("rabbitmq_{}_total", counter.name), counter.help,
            report.churn.total(counter.stat));
  }
  const std::string protocol = labels({{"protocol", "amqp091"}});
  out.add("rabbitmq_global_publishers", "Open channels that have published", census.publishers,
          protocol);
  out.add("rabbitmq_global_consumers", "Consumers", census.load.consumers, protocol);
  out.add("rabbitmq_auth_attempts_failed_total", "Refused logins, over AMQP and HTTP",
          broker.gate.failed_logins(), protocol);
  out.add("leveret_unreadable_queues", "Queues that are held up by damage or a read error",
          report.unreadable_queues);
  add_message_counters(out, report);
  add_resources(out, broker);
  if (broker.tenure != nullptr) add_cluster_metrics(out, broker.tenure->status());
}

}  // namespace server::management
