// The overview, and the node.

#include <unistd.h>

#include <thread>

#include "routing/exchange/exchange.hpp"
#include "server/catalog/lookups.hpp"
#include "server/cluster/tenure.hpp"
#include "server/identity.hpp"
#include "server/management/alarms.hpp"
#include "server/management/cluster_views.hpp"
#include "server/management/listing.hpp"
#include "server/management/reports.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/views.hpp"
#include "server/runtime/hosts.hpp"
#include "server/runtime/monitor.hpp"

namespace server::management {
namespace {

using routing::ChurnStat;

Json churn_view(const routing::Readings<ChurnStat>& churn) {
  Json object;
  add_reading(object, "connection_created", churn, ChurnStat::connection_created);
  add_reading(object, "connection_closed", churn, ChurnStat::connection_closed);
  add_reading(object, "channel_created", churn, ChurnStat::channel_created);
  add_reading(object, "channel_closed", churn, ChurnStat::channel_closed);
  add_reading(object, "queue_declared", churn, ChurnStat::queue_declared);
  add_reading(object, "queue_created", churn, ChurnStat::queue_created);
  add_reading(object, "queue_deleted", churn, ChurnStat::queue_deleted);
  return object;
}

Response overview(Call& call) {
  const Broker& broker = call.broker;
  const HostList hosts = call.monitored_hosts();
  const routing::HostReport report =
      call.user.is(Role::monitoring) ? broker.hosts.report() : report_of(hosts);
  const routing::QueueLoad load = load_of(hosts);
  Json object{{"rabbitmq_version", rabbitmq_version},
              {"management_version", rabbitmq_version},
              {"product_name", product_name},
              {"product_version", product_version},
              {"cluster_name", cluster_name(broker.catalog)},
              {"node", node_name()},
              {"rates_mode", "basic"},
              {"default_queue_type", "classic"},
              {"churn_rates", churn_view(report.churn)},
              {"message_stats", message_stats(report.messages())},
              {"object_totals",
               {{"connections", report.connections()},
                {"channels", report.channels()},
                {"exchanges", report.exchanges},
                {"queues", load.queues},
                {"consumers", load.consumers}}},
              {"listeners", Json::array()},
              {"contexts", Json::array()},
              {"alarms", Json::array()}};
  add_message_counts(object["queue_totals"], load);
  for (const std::string_view type : routing::exchange_types) {
    object["exchange_types"].push_back({{"name", type}, {"enabled", true}});
  }
  for (const Alarm& alarm : broker.monitor.alarms()) {
    object["alarms"].emplace_back(alarm_view(alarm.resource))["reason"] = alarm.reason;
  }
  for (const Listening& listener : broker.listeners) {
    object["listeners"].push_back(
        {{"node", node_name()},
         {"protocol", listener.protocol},
         {"ip_address", broker.settings.bind_address},
         {"port", listener.port},
         {"tls", listener.scheme == "amqps" || listener.scheme == "https"}});
    if (!listener.scheme.starts_with("http")) continue;
    object["contexts"].push_back({{"node", node_name()},
                                  {"description", "Leveret Management"},
                                  {"path", "/"},
                                  {"port", std::to_string(listener.port)}});
  }
  return show(call, object);
}

// What counts Erlang's processes is 0, and so are the sockets, as in RabbitMQ.
Json node_view(const Broker& broker) {
  const Monitor& monitor = broker.monitor;
  const ProcessUsage usage = ProcessUsage::current();
  const Monitor::Trends trends = monitor.trends(usage);
  Json object{{"name", node_name()},
              {"type", "disc"},
              {"running", true},
              {"being_drained", false},
              {"uptime", monitor.uptime().count()},
              {"os_pid", std::to_string(getpid())},
              {"partitions", Json::array()},
              {"enabled_plugins", Json::array()},
              {"processors", std::thread::hardware_concurrency()},
              {"run_queue", 0},
              {"mem_limit", broker.settings.memory_limit},
              {"mem_alarm", monitor.is_low_on_memory()},
              {"disk_free_limit", monitor.disk_free_limit()},
              {"disk_free_alarm", monitor.is_low_on_disk()},
              {"fd_total", usage.most_files},
              {"sockets_total", 0},
              {"proc_total", 0}};
  add_with_rate(object, "mem_used", usage.resident_bytes, trends.resident_bytes);
  add_with_rate(object, "disk_free", monitor.disk_free(), trends.disk_free);
  add_with_rate(object, "fd_used", usage.open_files, trends.open_files);
  add_with_rate(object, "sockets_used", 0, 0);
  add_with_rate(object, "proc_used", 0, 0);
  return object;
}

// Of the others, the leader knows only their place in the cluster and their free disk.
std::vector<Json> node_views(const Broker& broker) {
  if (broker.tenure == nullptr) return std::vector<Json>(1, node_view(broker));
  std::vector<Json> views;
  for (const cluster::MemberStatus& member : broker.tenure->status().members) {
    Json& view = views.emplace_back(member.leads ? node_view(broker) : Json::object());
    view.update(member_view(member));
    if (member.leads) continue;
    view.update({{"type", "disc"}, {"partitions", Json::array()}});
    if (member.disk_free)
      view["disk_free_alarm"] = *member.disk_free < broker.monitor.disk_free_limit();
  }
  return views;
}

Response get_node(Call& call) {
  for (const Json& view : node_views(call.broker)) {
    if (view.at("name") == call["node"]) return show(call, view);
  }
  throw no_such_object();
}

Response get_cluster(Call& call) {
  if (call.broker.tenure == nullptr) throw Refused{404, "not_found", "this node is in no cluster"};
  return show(call, cluster_view(call.broker.tenure->status()));
}

void require_this_node(const Call& call) {
  if (call["node"] != node_name()) throw no_such_object();
}

Response node_memory(Call& call) {
  require_this_node(call);
  const routing::QueueLoad load = load_of(call.broker.hosts.all());
  const std::uint64_t resident = ProcessUsage::current().resident_bytes;
  const std::uint64_t queues = std::min<std::uint64_t>(load.memory, resident);
  const std::uint64_t bodies = std::min(load.resident.bytes, queues);
  return show(call,
              {{"memory",
                {{"queue_procs", queues - bodies},
                 {"binary", bodies},
                 {"other_system", resident - queues},
                 {"strategy", "rss"},
                 {"total", {{"rss", resident}, {"allocated", resident}, {"erlang", resident}}}}}});
}

}  // namespace

Routes node_routes() {
  const auto none = [](Call& call) { return list(call, std::vector<Json>{}); };
  return {
      {"GET", "overview", Role::management, overview},
      {"GET", "version", Role::management, [](Call&) { return json_response(rabbitmq_version); }},
      {"GET", "nodes", Role::monitoring,
       [](Call& call) { return list(call, node_views(call.broker)); }},
      {"GET", "nodes/{node}", Role::monitoring, get_node},
      {"GET", "cluster", Role::monitoring, get_cluster},
      {"GET", "nodes/{node}/memory", Role::monitoring, node_memory},
      // Leveret has no flags to enable, nothing deprecated, and no plugins.
      {"GET", "feature-flags", Role::management, none},
      {"GET", "deprecated-features", Role::management, none},
      {"GET", "deprecated-features/used", Role::management, none},
      {"GET", "extensions", Role::management, none}};
}

}  // namespace server::management
