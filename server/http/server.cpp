#include "server/http/server.hpp"

#include <pthread.h>

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>

#include "server/http/session.hpp"
#include "server/net/listener.hpp"

namespace server::http {
namespace {

constexpr std::size_t most_sessions = 1024;
// A sorted listing holds its rows until the client has read them.
constexpr std::size_t most_streams = 32;
// So that a broker that AMQP clients have run out of files can still be asked what is wrong.
constexpr std::uint64_t extra_files = 4;

}  // namespace

struct Server::Port {
  Listener listener;
  Planner planner;
};

Server::Server() : commons_(std::make_unique_for_overwrite<Commons>()) {
  commons_->sessions->limit = most_sessions;
  commons_->streams->limit = most_streams;
}

Server::~Server() { stop(); }

void Server::listen(const ListeningSocket& socket, Greeting greeting, Planner planner) {
  ports_.emplace_back(
      new Port{{commons_->io, socket, std::move(greeting), extra_files}, std::move(planner)});
}

void Server::start() {
  for (const auto& port : ports_) {
    port->listener.start([this, &planner = port->planner]() -> Listener::Seat {
      return {commons_->io, [this, &planner](Stream&& stream, Peer&& peer) {
                admit(planner, std::move(stream), std::move(peer));
              }};
    });
  }
  thread_ = std::thread{[this] {
    // The workers inherit the name.
    pthread_setname_np(pthread_self(), "http");
    commons_->pools.try_emplace(Workers::reading, 4);
    commons_->pools.try_emplace(Workers::changing, 4);
    commons_->pools.try_emplace(Workers::health, 2);
    const auto has_no_end = asio::make_work_guard(commons_->io);
    commons_->io.run();
  }};
}

void Server::adopt(const Planner& planner, Stream&& stream, Peer&& peer) {
  stream.move_to(commons_->io);
  asio::post(commons_->io,
             [this, &planner, stream = std::move(stream), peer = std::move(peer)]() mutable {
               admit(planner, std::move(stream), std::move(peer));
             });
}

void Server::stop() {
  if (!thread_.joinable()) return;
  commons_->io.stop();
  thread_.join();
  commons_->pools.clear();
}

void Server::admit(const Planner& planner, Stream&& stream, Peer&& peer) {
  if (commons_->sessions->used() == most_sessions && !commons_->expendable.empty()) {
    commons_->expendable.front().close();
  }
  if (auto ticket = routing::Quota::try_take(commons_->sessions)) {
    std::make_shared<Session>(*commons_, planner, std::move(stream), std::move(peer),
                              std::move(ticket))
        ->await_request();
  }
}

}  // namespace server::http
