#include "server/node.hpp"

#include "server/access/gate.hpp"
#include "server/catalog/bootstrap.hpp"
#include "server/connection/connection.hpp"
#include "server/http/server.hpp"
#include "server/management/api.hpp"
#include "server/net/listener.hpp"
#include "server/ports.hpp"
#include "server/runtime/event_loop.hpp"
#include "server/runtime/hosts.hpp"
#include "server/runtime/monitor.hpp"

namespace server {
namespace {

using namespace std::chrono_literals;

// At a stop, for clients to read their connection.close and answer it.
constexpr auto closing_grace = 1s;

storage::Settings storage_settings(const Settings& settings, const Budgets& budgets) {
  return {.directory = settings.data_directory,
          .memory = budgets.store,
          .warn = [](const std::string& warning) { log::write(log::Level::warning, warning); },
          // A third of the reserve for each database, and one for HTTP and what is being written.
          .open_files = static_cast<int>(FileLimit::current().reserve() / 3),
          .ballast = budgets.ballast,
          .allowances = budgets.allowances};
}

}  // namespace

class Node::Parts {
 public:
  Parts(const Settings& node_settings, Ports& node_ports, std::function<void()> on_failure)
      : settings(node_settings),
        ports(node_ports),
        hosts(loops, engine, settings, budgets, std::move(on_failure)) {
    for (const auto& loop : loops) loop->start();
  }

  void open_doors();
  void stop();

  const Settings& settings;
  Ports& ports;
  Budgets budgets{settings};
  Headroom headroom{budgets.allowances, settings.max_message_size};
  EventLoops loops{settings.threads, headroom};
  std::list<Listener> amqp_listeners;
  http::Server http;
  storage::Engine engine{storage_settings(settings, budgets)};
  Catalog catalog{engine.records()};
  Hosts hosts;
  Administration administration{catalog, hosts};
  access::Gate gate{catalog, hosts, settings.allows_remote_guest};
  Monitor monitor{settings, loops, hosts, engine.ballast(), headroom};
  management::Broker broker{settings, catalog,     administration,   hosts, gate, monitor,
                            engine,   ports.tls(), ports.listening()};

 private:
  Listener::Seat next_seat();
  void await_last_connections() const;

  std::uint64_t last_id_ = 0;
  bool has_stopped_ = false;
};

void Node::Parts::open_doors() {
  for (const Ports::Port& port : ports.all()) {
    if (port.service == Ports::Service::amqp) {
      amqp_listeners.emplace_back(loops.first().io(), port.socket, port.greeting).start([this] {
        return next_seat();
      });
      continue;
    }
    const auto plan = port.service == Ports::Service::metrics ? management::plan_metrics
                                                              : management::plan_management;
    http.listen(port.socket, port.greeting,
                [this, plan](const http::Request& request) { return plan(broker, request); });
  }
  http.start();
}

// On the first loop, where both AMQP listeners are.
Listener::Seat Node::Parts::next_seat() {
  const routing::ConnectionId id{++last_id_};
  EventLoop& loop = loops.of(id);
  return {
      loop.io(), [this, id, &loop](Stream&& stream, Peer&& peer) {
        std::make_shared<Connection>(loop, gate, std::move(stream), id, std::move(peer))->start();
      }};
}

void Node::Parts::stop() {
  if (std::exchange(has_stopped_, true)) return;
  for (Listener& listener : amqp_listeners) listener.stop();
  broker.is_stopping = true;
  http.stop();
  for (const auto& loop : loops) loop->ask([&] { loop->turn_away_newcomers(); });
  hosts.stop();
  if (hosts.failure()) {
    const amqp::Error reason{amqp::ReplyCode::connection_forced,
                             "a write to the broker's disk has failed; connect again, and publish "
                             "again what was not confirmed"};
    for (const auto& loop : loops) loop->ask([&] { loop->abort_all(reason); });
  }
  await_last_connections();
  for (const auto& loop : loops) loop->stop();
}

void Node::Parts::await_last_connections() const {
  const auto deadline = std::chrono::steady_clock::now() + closing_grace;
  for (const auto& loop : loops) {
    while (loop->ask([&] { return loop->connection_count(); }) > 0 &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(5ms);
    }
  }
}

Node::Node(const Settings& settings, Ports& ports, std::function<void()> on_failure)
    : parts_(std::make_unique<Parts>(settings, ports, std::move(on_failure))) {}

Node::~Node() { stop(); }

void Node::recover() { parts_->administration.recover(); }

void Node::bootstrap() {
  server::bootstrap(parts_->settings, parts_->catalog, parts_->administration);
}

void Node::serve() {
  tick();
  parts_->open_doors();
}

std::chrono::milliseconds Node::tick() { return parts_->monitor.tick(); }

std::exception_ptr Node::failure() const { return parts_->hosts.failure(); }

void Node::stop() { parts_->stop(); }

}  // namespace server
