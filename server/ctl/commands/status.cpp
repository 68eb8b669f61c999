#include <algorithm>

#include "server/ctl/commands/all.hpp"
#include "server/ctl/terminal.hpp"
#include "server/ctl/views.hpp"
#include "server/management/alarms.hpp"

namespace ctl {
namespace {

// The answer if it has status 200 or `tolerated`.
Json get_even_if(const Call& call, const Target& target, int tolerated) {
  const Reply reply = call.try_send({"GET", target.route});
  if (reply.status != tolerated) call.check(reply, target);
  return call.parse(reply);
}

bool leads(const Json& node) { return node.value("role", "") == "leader"; }

// In a cluster, only the leader's entry has memory, disk and files.
const Json& serving_node(const Json& nodes) {
  const auto leader = std::find_if(nodes.begin(), nodes.end(), leads);
  return leader == nodes.end() ? nodes.at(0) : *leader;
}

Json gather(const Call& call) {
  const Json overview = call.get({"overview", "status"});
  Json status;
  for (const char* key : {"product_name", "product_version", "cluster_name", "listeners",
                          "object_totals", "queue_totals", "message_stats"}) {
    status[key] = overview.at(key);
  }
  // Only users who monitor may see the node.
  const Json nodes = get_even_if(call, {"nodes", "status"}, 401);
  status["node"] = nodes.is_array() ? serving_node(nodes) : Json{};
  const bool is_cluster = nodes.is_array() && leads(status["node"]);
  status["cluster"] = is_cluster ? call.get({"cluster", "status"}) : Json{};
  // RabbitMQ's overview has no alarms.
  status["alarms"] = overview.contains("alarms")
                         ? overview["alarms"]
                         : get_even_if(call, {"health/checks/alarms", "status"}, 503)
                               .value("alarms", Json::array());
  return status;
}

std::string size_in_words(const Json& bytes) {
  constexpr double mib = 1 << 20;
  if (!bytes.is_number()) return cell(bytes);
  const double size = bytes.get<double>() / mib;
  return size < 1024 ? fmt::format("{:.0f} MiB", size) : fmt::format("{:.1f} GiB", size / 1024);
}

void add_node(Table& table, const Json& node) {
  const auto seconds = node.at("uptime").get<std::int64_t>() / 1000;
  table.add({"Uptime", fmt::format("{}d {:02}:{:02}:{:02}", seconds / 86400, seconds / 3600 % 24,
                                   seconds / 60 % 60, seconds % 60)});
  table.add({"Memory", fmt::format("{} (limit {})", size_in_words(node.at("mem_used")),
                                   size_in_words(node.at("mem_limit")))});
  table.add({"Free disk", fmt::format("{} (alarm below {})", size_in_words(node.at("disk_free")),
                                      size_in_words(node.at("disk_free_limit")))});
  table.add(
      {"Open files", fmt::format("{} of {}", cell(node.at("fd_used")), cell(node.at("fd_total")))});
}

std::string member_in_words(const Json& member) {
  std::string text = fmt::format("{} at {}: {}, {}", cell(member.at("name")),
                                 cell(member.at("address")), cell(member.at("role")),
                                 member.at("in_sync").get<bool>() ? "in sync" : "not in sync");
  if (!member.at("running").get<bool>()) return text + ", not running";
  if (leads(member) || member.at("lag_entries").is_null()) return text;
  return fmt::format("{}, lag {} ({:.1f} s)", text, cell(member["lag_entries"]),
                     member.at("lag_seconds").get<double>());
}

void add_cluster(Table& table, const Json& cluster) {
  const Json& members = cluster.at("members");
  const auto in_sync = std::count_if(members.begin(), members.end(), [](const Json& member) {
    return member.at("in_sync").get<bool>() && member.at("running").get<bool>();
  });
  table.add({"Cluster",
             fmt::format("{}, epoch {}, {} of {} in sync, etcd {}", cell(cluster.at("name")),
                         cell(cluster.at("epoch")), in_sync, cell(cluster.at("size")),
                         cluster.at("etcd_reachable").get<bool>() ? "reachable" : "unreachable")});
  for (const Json& member : members) table.add({"Member", member_in_words(member)});
}

std::string alarm_in_words(const Json& alarm) {
  return alarm.value("reason", cell(alarm.at("resource")));
}

std::string text_of_status(const Json& status) {
  const auto count = [&](const char* group, const char* key) {
    return status[group].value(key, std::int64_t{0});
  };
  const auto rate = [&](const char* key) {
    return status["message_stats"].value(key, Json::object()).value("rate", 0.0);
  };
  Table table;
  table.add({"Broker", fmt::format("{} {}, {}", cell(status["product_name"]),
                                   cell(status["product_version"]), cell(status["cluster_name"]))});
  std::string ports;
  for (const Json& listener : status["listeners"]) {
    ports += fmt::format("{}{} {}", ports.empty() ? "" : ", ", cell(listener.at("protocol")),
                         cell(listener.at("port")));
  }
  table.add({"Listeners", ports});
  if (!status["node"].is_null()) add_node(table, status["node"]);
  if (!status["cluster"].is_null()) add_cluster(table, status["cluster"]);
  for (const auto& [label, key] : {std::pair{"Connections", "connections"},
                                   {"Channels", "channels"},
                                   {"Consumers", "consumers"},
                                   {"Exchanges", "exchanges"},
                                   {"Queues", "queues"}}) {
    table.add({label, std::to_string(count("object_totals", key))});
  }
  table.add({"Messages", fmt::format("{} ready, {} unacknowledged, {} delayed, {} retrying",
                                     count("queue_totals", "messages_ready"),
                                     count("queue_totals", "messages_unacknowledged"),
                                     count("queue_totals", "messages_delayed"),
                                     count("queue_totals", "messages_retrying"))});
  table.add({"Deduplicated", std::to_string(count("queue_totals", "messages_deduplicated"))});
  table.add({"Per second", fmt::format("{:.1f} published, {:.1f} delivered, {:.1f} acknowledged",
                                       rate("publish_details"), rate("deliver_get_details"),
                                       rate("ack_details"))});
  if (status["alarms"].empty()) table.add({"Alarms", "none"});
  for (const Json& alarm : status["alarms"]) table.add({"Alarm", alarm_in_words(alarm)});
  return table.text();
}

void report_status(Call& call) {
  const Json status = gather(call);
  if (call.has("--json")) {
    print_json(status);
  } else {
    print(text_of_status(status));
  }
  if (!status["alarms"].empty()) {
    const Json& first = status["alarms"][0];
    throw std::runtime_error(
        server::management::effect_of_alarm(cell(first.at("resource")), alarm_in_words(first)));
  }
}

}  // namespace

Command status_command() {
  return {"status",
          "Show the broker's totals and alarms",
          {{"",
            "",
            "Show the broker's totals and alarms; exit with 1 during an alarm",
            report_status,
            {},
            Scope::broker}}};
}

}  // namespace ctl
