#include "server/cluster/reception.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>

#include "server/cluster/json_forms.hpp"
#include "server/cluster/refusals.hpp"
#include "server/log.hpp"
#include "server/management/cluster_views.hpp"

namespace server::cluster {
namespace {

using namespace std::chrono_literals;
using Service = Ports::Service;

// A client that comes during a failover waits for its end.
constexpr auto longest_wait_for_leader = 4s;
constexpr auto longest_wait_for_request = 10s;

}  // namespace

struct Reception::Visitor {
  Service service;
  Stream stream;
  Peer peer;
  asio::steady_timer timer;
  Time came_at = Clock::now();
  std::string request;  // The start of an HTTP client's first.
};

Reception::Reception(const Ports& ports, const Credentials& credentials, Member self, Desk desk)
    : credentials_(credentials),
      self_(std::move(self)),
      desk_(std::move(desk)),
      scratch_(256 * routing::kib) {
  for (const Ports::Port& port : ports.all()) {
    // A leader that clients have run out of files must still let its followers in.
    listeners_.emplace_back(io_, port.socket, port.greeting, port.service == Service::amqp ? 0 : 8);
    services_.push_back(port.service);
  }
}

void Reception::start() {
  auto service = services_.begin();
  for (Listener& listener : listeners_) {
    listener.start([this, kind = *service++]() -> Listener::Seat {
      return {io_, std::bind_front(&Reception::admit, this, kind)};
    });
  }
  thread_ = std::thread{[this] {
    pthread_setname_np(pthread_self(), "reception");
    const auto has_no_end = asio::make_work_guard(io_);
    io_.run();
  }};
}

void Reception::stop() {
  if (!thread_.joinable()) return;
  asio::post(io_, [this] {
    while (!pipes_.empty()) pipes_.front().cut(amqp::shutdown_error().detail);
    io_.stop();
  });
  thread_.join();
}

void Reception::serve_with(Adopt adopt) {
  const std::lock_guard lock{adopt_mutex_};
  if (adopt_) leaderless_since_ = Clock::now();
  adopt_ = std::move(adopt);
}

void Reception::forward_to(std::optional<Destination> leader) {
  asio::post(io_, [this, leader = std::move(leader)] {
    if (leader_ && !leader) leaderless_since_ = Clock::now();
    leader_ = leader;
    if (leader) return;
    // A leader that hands over has its own last words to say, and a link may come back.
    cut_timer_.expires_after(500ms);
    cut_timer_.async_wait([this](std::error_code cancelled) {
      if (!cancelled) cut_stale_pipes();
    });
  });
}

void Reception::cut_stale_pipes() {
  for (auto next = pipes_.begin(); next != pipes_.end();) {
    Pipe& pipe = *next++;
    if (pipe.epoch == 0 || (leader_ && pipe.epoch == leader_->epoch)) continue;
    pipe.cut(
        "this node has lost the cluster's leader; connect again, and publish again what was not "
        "confirmed");
  }
}

void Reception::admit(Service service, Stream&& stream, Peer&& peer) {
  if (service != Service::cluster) {
    return direct(std::make_shared<Visitor>(
        Visitor{service, std::move(stream), std::move(peer), asio::steady_timer{io_}}));
  }
  answer(io_, std::move(stream), credentials_, std::bind_front(&Reception::judge, this),
         [this, name = peer.name()](const std::string& cause) {
           if (Clock::now() < quiet_until_) return;
           quiet_until_ = Clock::now() + 10s;
           log::at(log::Level::warning, "{} is refused on the cluster's port: {}", name, cause);
         });
}

Verdict Reception::judge(const Json& request) {
  const std::string purpose = request.at("purpose");
  if (purpose == "follow") return desk_.judge_follower(request);
  if (purpose != "amqp" && purpose != "http") return {"it asks for something unknown"};
  if (!is_serving()) return {desk_.obstacle()};
  const Service service = purpose == "amqp" ? Service::amqp : Service::management;
  return {{}, [this, service, peer = peer_in(request)](Stream&& stream) mutable {
            adopt(service, stream, peer);
          }};
}

bool Reception::is_serving() {
  const std::lock_guard lock{adopt_mutex_};
  return adopt_ != nullptr;
}

bool Reception::adopt(Service service, Stream& stream, Peer& peer) {
  const std::lock_guard lock{adopt_mutex_};
  if (!adopt_) return false;
  try {
    adopt_(service, std::move(stream), std::move(peer));
  } catch (const std::system_error& failure) {
    log::at(log::Level::debug, "a client left as it came: {}", failure.what());
  }
  return true;
}

void Reception::direct(const VisitorRef& visitor) {
  if (visitor->request.empty()) {
    if (adopt(visitor->service, visitor->stream, visitor->peer)) return;
    if (visitor->service != Service::amqp) return read_request(visitor);
  }
  // What has been read of it can reach this node's own HTTP server only through a pipe.
  if (is_serving()) return forward(visitor, {self_.host, self_.port});
  leader_ ? forward(visitor, *leader_) : retry(visitor, {});
}

void Reception::read_request(const VisitorRef& visitor) {
  const auto size = visitor->stream.read(std::span{scratch_}.first(Stream::largest_record));
  if (!size) return void(visitor->timer.cancel());
  std::string& request = visitor->request.append(scratch_.data(), *size);
  if (request.find('\n') == std::string::npos && request.size() < Stream::largest_record) {
    visitor->timer.expires_at(visitor->came_at + longest_wait_for_request);
    visitor->timer.async_wait([visitor](std::error_code cancelled) {
      if (!cancelled) visitor->stream.close();
    });
    return visitor->stream.wait(asio::socket_base::wait_read, [this, visitor](std::error_code) {
      if (visitor->stream.is_open()) read_request(visitor);
    });
  }
  visitor->timer.cancel();
  visitor->came_at = Clock::now();

  // Each node is scraped, and only the leader may count the queues.
  if (visitor->service == Service::metrics) {
    management::Exposition out;
    management::add_cluster_metrics(out, desk_.status());
    return answer_here(*visitor, std::move(out).finish());
  }
  // Or a node would be restarted for the failure of others.
  if (request.starts_with("GET /api/health/checks/is-alive ") ||
      request.starts_with("HEAD /api/health/checks/is-alive ")) {
    return answer_here(*visitor, {200, "application/json", R"({"status":"ok"})"});
  }
  direct(visitor);
}

void Reception::answer_here(Visitor& visitor, http::Response response) {
  say_and_close(io_, std::move(visitor.stream),
                http_farewell(std::move(response), visitor.request.starts_with("HEAD ")));
}

void Reception::forward(const VisitorRef& visitor, const Destination& leader) {
  const auto on_open = [this, visitor, epoch = leader.epoch](Stream&& stream) {
    const auto pipe =
        std::make_shared<Pipe>(io_, scratch_, std::move(visitor->stream), std::move(stream),
                               visitor->service == Service::amqp, std::move(visitor->request));
    pipe->epoch = epoch;
    pipes_.push_back(*pipe);
    pipe->start();
  };
  dial(io_, credentials_, leader.host, leader.port,
       client_request(visitor->service, visitor->peer, self_.name), on_open,
       std::bind_front(&Reception::retry, this, visitor));
}

void Reception::retry(const VisitorRef& visitor, const std::string& trouble) {
  const Time since =
      leader_ ? visitor->came_at : std::min(visitor->came_at, leaderless_since_.load() + 1s);
  if (Clock::now() < since + longest_wait_for_leader) {
    visitor->timer.expires_after(25ms);
    return visitor->timer.async_wait([this, visitor](std::error_code) { direct(visitor); });
  }
  const std::string reason =
      "the cluster cannot serve now: " + (trouble.empty() ? desk_.obstacle() : trouble);
  if (visitor->service == Service::amqp) {
    return say_and_close(io_, std::move(visitor->stream), amqp_farewell(reason));
  }
  // As both a refusal and a failed health check.
  const Json body{{"error", "unavailable"}, {"status", "failed"}, {"reason", reason}};
  answer_here(*visitor, {503, "application/json", text_of(body)});
}

}  // namespace server::cluster
