// Health checks. But for is-alive, those that ask whether the broker works fail during an alarm.

#include "server/cluster/tenure.hpp"
#include "server/identity.hpp"
#include "server/management/alarms.hpp"
#include "server/management/routes/all.hpp"
#include "server/net/tls.hpp"
#include "server/runtime/host_runner.hpp"
#include "server/runtime/hosts.hpp"
#include "server/runtime/monitor.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_answer = 5s;

Response passed(Json details = Json::object()) {
  details["status"] = "ok";
  return json_response(details);
}

Response failed(const std::string& reason, Json details = Json::object()) {
  details.update({{"status", "failed"}, {"reason", reason}});
  return json_response(details, 503);
}

Response check_alarms(Call& call) {
  const std::vector<Alarm> alarms = call.broker.monitor.alarms();
  if (alarms.empty()) return passed();
  Json listed;
  for (const Alarm& alarm : alarms) listed.push_back(alarm_view(alarm.resource));
  const Alarm& first = alarms.front();
  return failed(effect_of_alarm(first.resource, first.reason), {{"alarms", listed}});
}

Response check_answers(const HostList& hosts) {
  for (const auto& host : hosts) {
    const auto answered = std::make_shared<std::promise<void>>();
    const std::future<void> answer = answered->get_future();
    host->tell([answered](routing::VirtualHost&) { answered->set_value(); });
    if (answer.wait_for(longest_answer) == std::future_status::timeout) {
      return failed(fmt::format("a virtual host has not answered in {} s", longest_answer.count()));
    }
  }
  return passed();
}

Response check_hosts(Call& call, const HostList& hosts) {
  Response answers = check_answers(hosts);
  return answers.status == 200 ? check_alarms(call) : answers;
}

Response check_all_hosts(Call& call) { return check_hosts(call, call.broker.hosts.all()); }

// Not for readiness: one damaged queue is no reason to keep clients from the others.
Response check_hosts_and_queues(Call& call) {
  Response hosts = check_all_hosts(call);
  if (hosts.status != 200) return hosts;
  const std::size_t unreadable = call.broker.hosts.report().unreadable_queues;
  if (unreadable == 0) return hosts;
  return failed(fmt::format("{} queues are damaged or cannot be read; see the log", unreadable));
}

Response check_files(Call& /*call*/) {
  const ProcessUsage usage = ProcessUsage::current();
  if (!usage.is_short_of_files()) return passed();
  return failed(fmt::format("{} of {} files are open", usage.open_files, usage.most_files));
}

Response check_readiness(Call& call) {
  const auto serves_amqp = [](const Listening& one) { return one.scheme.starts_with("amqp"); };
  if (std::ranges::none_of(call.broker.listeners, serves_amqp))
    return failed("no AMQP listener is on");
  Response files = check_files(call);
  return files.status == 200 ? check_all_hosts(call) : files;
}

// Whether the cluster can do without the node that was asked.
Response check_quorum(Call& call) {
  // As in RabbitMQ, a node that stands alone has no quorum to endanger.
  if (call.broker.tenure == nullptr) return passed({{"reason", "single node cluster"}});
  const std::string& via = call.request.peer.forwarded_by;
  const std::string& asked = via.empty() ? node_name() : via;
  const cluster::Status status = call.broker.tenure->status();
  const auto others = std::ranges::count_if(status.members, [&](const auto& member) {
    return member.is_in_sync && member.is_running && member.name != asked;
  });
  if (std::cmp_greater(others, status.size / 2)) return passed();
  return failed(
      fmt::format("without {}, {} of {} members are in sync", asked, others, status.size));
}

Response check_in_sync(Call& call) {
  if (call.broker.tenure == nullptr) return passed({{"reason", "single node cluster"}});
  const cluster::Status status = call.broker.tenure->status();
  if (status.count_in_sync() < status.size) {
    return failed(fmt::format("{} of {} members are in sync", status.count_in_sync(), status.size));
  }
  return status.reaches_etcd ? passed() : failed("the leader cannot reach etcd");
}

Response check_certificate(Call& call) {
  const std::map<std::string, double> days_in{
      {"days", 1}, {"weeks", 7}, {"months", 30.4375}, {"years", 365.25}};
  const auto count = to_number<std::uint32_t>(call["within"]);
  const auto unit = days_in.find(call["unit"]);
  if (!count || unit == days_in.end())
    throw Invalid("expected a whole number, and then days, weeks, months or years");
  if (call.broker.tls == nullptr) return passed();
  const double days_left = (call.broker.tls->expires_at() - std::chrono::system_clock::now()) /
                           std::chrono::duration<double>{24h};
  if (days_left > *count * unit->second) return passed();
  return failed(days_left < 0 ? "the certificate has expired"
                              : fmt::format("the certificate expires in {:.1f} days", days_left));
}

Response check_port(Call& call) {
  const auto port = to_number<std::uint16_t>(call["port"]);
  if (!port) throw Invalid("Invalid port");
  std::vector<std::uint16_t> ports;
  ports.reserve(call.broker.listeners.size());
  for (const Listening& listener : call.broker.listeners) ports.push_back(listener.port);
  if (std::ranges::find(ports, *port) != ports.end()) return passed({{"port", *port}});
  return failed("No active listener", {{"missing", *port}, {"ports", ports}});
}

bool goes_by(const Listening& listener, const std::string& name) {
  const bool is_amqp_alias = name == "amqp091" || name == "amqp0.9.1" || name == "amqp0-9-1";
  return name == listener.protocol || name == listener.scheme ||
         (is_amqp_alias && listener.scheme == "amqp") ||
         (name == "prometheus" && listener.scheme == "metrics");
}

Response check_protocols(Call& call) {
  const std::string names = lower_case(call["protocols"]);
  std::vector<std::string_view> missing = list_items(names);
  std::vector<std::string_view> active;
  for (const Listening& listener : call.broker.listeners) {
    active.push_back(listener.protocol);
    std::erase_if(missing,
                  [&](std::string_view name) { return goes_by(listener, std::string{name}); });
  }
  if (missing.empty()) return passed({{"protocols", active}});
  return failed("No active listener", {{"missing", missing}, {"protocols", active}});
}

}  // namespace

Routes health_routes() {
  constexpr Role any = Role::management;
  // As in RabbitMQ, for the probes of load balancers and orchestrators.
  constexpr std::nullopt_t open = std::nullopt;
  Routes routes{
      {"GET", "aliveness-test/{vhost}", any,
       [](Call& call) { return check_hosts(call, call.hosts()); }},
      {"GET", "healthchecks/node", any, check_all_hosts},
      {"GET", "health/checks/alarms", any, check_alarms},
      {"GET", "health/checks/local-alarms", any, check_alarms},
      {"GET", "health/checks/virtual-hosts", any, check_hosts_and_queues},
      {"GET", "health/checks/is-alive", open,
       [](Call& call) { return check_answers(call.broker.hosts.all()); }},
      {"GET", "health/checks/is-in-service", open, check_all_hosts},
      {"GET", "health/checks/ready-to-serve-clients", open, check_readiness},
      {"GET", "health/checks/below-node-connection-limit", open, check_files},
      {"GET", "health/checks/node-is-quorum-critical", any, check_quorum},
      {"GET", "health/checks/cluster-in-sync", open, check_in_sync},
      {"GET", "health/checks/certificate-expiration/{within}/{unit}", any, check_certificate},
      {"GET", "health/checks/port-listener/{port}", any, check_port},
      {"GET", "health/checks/protocol-listener/{protocols}", any, check_protocols}};
  for (Route& route : routes) route.workers = http::Workers::health;
  return routes;
}

}  // namespace server::management
