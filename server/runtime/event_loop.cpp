#include "server/runtime/event_loop.hpp"

#include <pthread.h>

#include "server/connection/connection.hpp"

namespace server {
namespace {

// The most that one connection is read before the others have their turn. Beyond a consumer's
// delivery window, the rest of a read would have to queue.
constexpr std::size_t read_size = 448 * routing::kib;

}  // namespace

EventLoop::EventLoop(std::size_t index, const Headroom& headroom)
    : index_(index), headroom_(headroom) {
  read_buffer_.extend(read_size);
}

EventLoop::~EventLoop() { stop(); }

void EventLoop::start() {
  thread_ = std::thread{[this] {
    pthread_setname_np(pthread_self(), fmt::format("loop-{}", index_).c_str());
    io_.run();
  }};
}

void EventLoop::stop() {
  io_.stop();
  if (thread_.joinable()) thread_.join();
}

void EventLoop::add(routing::ConnectionId id, std::shared_ptr<Connection> connection) {
  connections_.emplace(id, std::move(connection));
}

void EventLoop::deliver(routing::Output&& output) {
  const auto found = connections_.find(output.connection);
  if (found == connections_.end()) return;
  // A copy, since the connection may close and leave the map.
  const std::shared_ptr<Connection> connection = found->second;
  connection->receive(std::move(output));
}

template <typename Visit>
void EventLoop::visit_all(Visit visit) {
  for (auto entry = connections_.begin(); entry != connections_.end();) {
    // A copy, since the connection may close and leave the map.
    const std::shared_ptr<Connection> connection = (entry++)->second;
    visit(*connection);
  }
}

void EventLoop::turn_away_newcomers() {
  visit_all([](Connection& connection) { connection.turn_away_if_opening(); });
}

void EventLoop::abort_all(const amqp::Error& reason) {
  visit_all([&](Connection& connection) { connection.abort(reason); });
}

void EventLoop::make_round(Round round) {
  visit_all([&](Connection& connection) { connection.review(round); });
  for (Waiting* const waiting : {&awaiting_publish_room_, &awaiting_frame_room_}) {
    std::erase_if(*waiting,
                  [this](const auto& entry) { return !connections_.contains(entry.second); });
  }
}

void EventLoop::await_room(Room room, routing::ConnectionId id, std::size_t size) {
  (room == Room::publish ? awaiting_publish_room_ : awaiting_frame_room_).emplace(size, id);
  set_room_timer();
}

// Room comes back on many threads, and seldom runs out: so it is looked for, not announced.
void EventLoop::set_room_timer() {
  using namespace std::chrono_literals;
  if (awaiting_publish_room_.empty() && awaiting_frame_room_.empty()) return;
  if (std::exchange(room_timer_is_set_, true)) return;
  room_timer_.expires_after(headroom_.has_alarm() ? 50ms : 1ms);
  room_timer_.async_wait([this](std::error_code) {
    // Behind the turn that absorbs what has just been read. Before it, a busy connection's input
    // would fill the room at every look.
    post([this] {
      offer_room(awaiting_frame_room_, &Connection::try_to_finish_frame);
      offer_room(awaiting_publish_room_, &Connection::try_to_publish);
      room_timer_is_set_ = false;
      set_room_timer();
    });
  });
}

void EventLoop::offer_room(Waiting& waiting, bool (Connection::*attempt)()) {
  // Counted, since one that goes on may stop and join again.
  for (std::size_t left = waiting.size(); left > 0; --left) {
    const auto first = waiting.begin();
    if (const auto found = connections_.find(first->second); found != connections_.end()) {
      const std::shared_ptr<Connection> connection = found->second;
      if (!(*connection.*attempt)()) return;
    }
    waiting.erase(first);
  }
}

}  // namespace server
