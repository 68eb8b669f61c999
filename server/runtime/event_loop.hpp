#pragma once

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <future>
#include <map>
#include <memory>
#include <span>
#include <thread>
#include <unordered_map>
#include <vector>

#include "amqp/wire.hpp"
#include "routing/effects.hpp"
#include "server/connection/stall_watch.hpp"
#include "server/connection/write_buffer.hpp"

namespace server {

class Connection;

// One thread, and the connections that it serves. Only post() and ask() may be called from others.
class EventLoop {
 public:
  EventLoop(std::size_t index, const Headroom& headroom);
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  void start();
  // Abandons what has not run, and waits for the thread.
  void stop();

  const Headroom& headroom() const { return headroom_; }
  asio::io_context& io() { return io_; }
  bool is_this_thread() { return io_.get_executor().running_in_this_thread(); }

  template <typename Work>
  void post(Work&& work) {
    asio::post(io_, std::forward<Work>(work));
  }
  // Runs `question` on the loop, and waits for its answer. Not for any loop's own thread.
  template <typename Question>
  auto ask(Question question) {
    std::packaged_task<decltype(question())()> task{std::move(question)};
    auto answer = task.get_future();
    post([task = std::move(task)]() mutable { task(); });
    return answer.get();
  }

  void add(routing::ConnectionId id, std::shared_ptr<Connection> connection);
  void remove(routing::ConnectionId id) { connections_.erase(id); }
  std::size_t connection_count() const { return connections_.size(); }
  // An output for a connection that has gone is dropped.
  void deliver(routing::Output&& output);
  // Closes the connections that no virtual host knows of yet.
  void turn_away_newcomers();
  // Closes all, with no word to their hosts.
  void abort_all(const amqp::Error& reason);
  void make_round(Round round);
  // Has a connection try again until there is room. Those who need least come first, so that a
  // huge message holds up no other.
  enum class Room : std::uint8_t { publish, frame };
  void await_room(Room room, routing::ConnectionId id, std::size_t size);

  // Lent to one connection at a time, so that idle ones need none of their own.
  std::span<char> read_buffer() { return {read_buffer_.data(), read_buffer_.size()}; }
  WriteBuffer& write_buffer() { return write_buffer_; }

 private:
  using Waiting = std::multimap<std::size_t, routing::ConnectionId>;

  template <typename Visit>
  void visit_all(Visit visit);
  void set_room_timer();
  void offer_room(Waiting& waiting, bool (Connection::*attempt)());

  std::size_t index_;
  const Headroom& headroom_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
  std::unordered_map<routing::ConnectionId, std::shared_ptr<Connection>> connections_;
  Waiting awaiting_publish_room_;
  Waiting awaiting_frame_room_;
  asio::steady_timer room_timer_{io_};
  bool room_timer_is_set_ = false;
  amqp::Writer read_buffer_;
  WriteBuffer write_buffer_;
  std::thread thread_;
};

// All the loops. A connection's id says which one it is on.
class EventLoops {
 public:
  EventLoops(std::size_t count, const Headroom& headroom) {
    for (std::size_t index = 0; index < count; ++index) {
      loops_.push_back(std::make_unique<EventLoop>(index, headroom));
    }
  }

  EventLoop& first() const { return *loops_.front(); }
  // Any number names one.
  EventLoop& at(std::uint64_t number) const { return *loops_[number % loops_.size()]; }
  EventLoop& of(routing::ConnectionId id) const { return at(static_cast<std::uint64_t>(id)); }
  auto begin() const { return loops_.begin(); }
  auto end() const { return loops_.end(); }

 private:
  std::vector<std::unique_ptr<EventLoop>> loops_;
};

}  // namespace server
