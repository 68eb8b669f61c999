#include "server/node.hpp"

#include <asio/post.hpp>

#include "server/access/gate.hpp"
#include "server/catalog/bootstrap.hpp"
#include "server/cluster/tenure.hpp"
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
          .disk_free_limit = settings.disk_free_limit,
          .allowances = budgets.allowances};
}

amqp::Error reason_for(const std::exception_ptr& failure) {
  std::string cause = "a write to the broker's disk has failed";
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& thrown) {
    if (dynamic_cast<const storage::UnavailableError*>(&thrown) != nullptr) cause = thrown.what();
  }
  return amqp::error(amqp::ReplyCode::connection_forced,
                     "{}; connect again, and publish again what was not confirmed", cause);
}

}  // namespace

storage::Settings storage_settings(const Settings& settings) {
  return storage_settings(settings, Budgets{settings});
}

class Node::Parts {
 public:
  Parts(const Settings& node_settings, Ports& node_ports, std::function<void()> on_failure,
        cluster::Tenure* node_tenure)
      : settings(node_settings),
        ports(node_ports),
        tenure(node_tenure),
        hosts(loops, engine, settings, budgets, std::move(on_failure)) {
    for (const auto& loop : loops) loop->start();
  }

  void open_doors();
  void stop(const std::function<void()>& on_committed);

  const Settings& settings;
  Ports& ports;
  cluster::Tenure* tenure;
  Budgets budgets{settings};
  Headroom headroom{budgets.allowances, settings.max_message_size};
  EventLoops loops{settings.threads, headroom};
  std::list<Listener> amqp_listeners;
  http::Server http;
  storage::Engine engine = tenure == nullptr ? storage::Engine{storage_settings(settings, budgets)}
                                             : storage::Engine{tenure->vault(), budgets.allowances};
  Catalog catalog{engine.records()};
  Hosts hosts;
  Administration administration{catalog, hosts};
  access::Gate gate{catalog, hosts, settings.allows_remote_guest};
  Monitor monitor{
      settings, loops,
      hosts,    engine.ballast(),
      headroom, [this] { return tenure == nullptr ? UINT64_MAX : tenure->least_free_elsewhere(); }};
  management::Broker broker{settings, catalog,     administration,    hosts, gate, monitor,
                            engine,   ports.tls(), ports.listening(), tenure};

 private:
  const http::Planner& planner_for(Ports::Service service) const {
    return service == Ports::Service::metrics ? metrics_ : management_;
  }
  void adopt(Ports::Service service, Stream&& stream, Peer&& peer);
  Listener::Seat next_seat();
  void await_last_connections() const;

  http::Planner management_ = std::bind_front(management::plan_management, std::ref(broker));
  http::Planner metrics_ = std::bind_front(management::plan_metrics, std::ref(broker));
  std::uint64_t last_id_ = 0;
  bool has_stopped_ = false;
};

void Node::Parts::open_doors() {
  if (tenure != nullptr) {
    http.start();
    return tenure->open_doors(std::bind_front(&Parts::adopt, this));
  }
  bool has_http = false;
  for (const Ports::Port& port : ports.all()) {
    if (port.service == Ports::Service::amqp) {
      amqp_listeners.emplace_back(loops.first().io(), port.socket, port.greeting).start([this] {
        return next_seat();
      });
      continue;
    }
    http.listen(port.socket, port.greeting, planner_for(port.service));
    has_http = true;
  }
  if (has_http) http.start();
}

void Node::Parts::adopt(Ports::Service service, Stream&& stream, Peer&& peer) {
  if (service != Ports::Service::amqp) {
    return http.adopt(planner_for(service), std::move(stream), std::move(peer));
  }
  Listener::Seat seat = next_seat();
  stream.move_to(seat.io);
  asio::post(seat.io,
             [admit = std::move(seat.admit), stream = std::move(stream),
              peer = std::move(peer)]() mutable { admit(std::move(stream), std::move(peer)); });
}

// On one thread: the first loop, where both AMQP listeners are, or the cluster's.
Listener::Seat Node::Parts::next_seat() {
  const routing::ConnectionId id{++last_id_};
  EventLoop& loop = loops.of(id);
  return {
      loop.io(), [this, id, &loop](Stream&& stream, Peer&& peer) {
        std::make_shared<Connection>(loop, gate, std::move(stream), id, std::move(peer))->start();
      }};
}

void Node::Parts::stop(const std::function<void()>& on_committed) {
  if (std::exchange(has_stopped_, true)) return;
  if (tenure != nullptr) tenure->close_doors();
  for (Listener& listener : amqp_listeners) listener.stop();
  broker.is_stopping = true;
  http.stop();
  for (const auto& loop : loops) loop->ask([&] { loop->turn_away_newcomers(); });
  hosts.stop();
  on_committed();
  if (const auto failure = hosts.failure()) {
    const amqp::Error reason = reason_for(failure);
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

Node::Node(const Settings& settings, Ports& ports, std::function<void()> on_failure,
           cluster::Tenure* tenure)
    : parts_(std::make_unique<Parts>(settings, ports, std::move(on_failure), tenure)) {}

Node::~Node() { stop(); }

void Node::recover() { parts_->administration.recover(); }

void Node::bootstrap() {
  server::bootstrap(parts_->settings, parts_->catalog, parts_->administration);
}

void Node::serve() {
  tick();
  parts_->open_doors();
}

std::chrono::milliseconds Node::tick() {
  if (parts_->tenure == nullptr) return parts_->monitor.tick();
  // With nothing to commit, the store would not find out.
  if (const auto outage = parts_->tenure->outage()) {
    parts_->hosts.halt(std::make_exception_ptr(storage::UnavailableError{*outage}));
  }
  return std::min(parts_->monitor.tick(), 200ms);
}

std::exception_ptr Node::failure() const { return parts_->hosts.failure(); }

void Node::stop(const std::function<void()>& on_committed) { parts_->stop(on_committed); }

}  // namespace server
