#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "routing/virtual_host.hpp"
#include "tests/unit/disk.hpp"
#include "tests/unit/requests.hpp"

namespace tests {

// A method that the host has sent. A delivery and a farewell are given in this form too.
struct Event {
  routing::ConnectionId connection{};
  amqp::ChannelNumber channel = 0;
  std::string payload;
  amqp::MessageRef message;
  routing::Offset offset = routing::no_offset;

  template <typename Method>
  bool is() const {
    return amqp::id_of(payload) == Method::id;
  }
  template <typename Method>
  Method as() const {
    Method method;
    expect(is<Method>() && !amqp::decode_method(payload, method), "the host sent another method");
    return method;
  }
};

// A real virtual host on a real store, with the threads, the sockets and the clock left to the
// test. As in the broker, a turn is taken only if something has happened or the host asked for it.
class Rig {
 public:
  struct Peer {
    bool reads = true;  // Whether settle() reads what is sent to it.
    bool throttled = false;
    std::size_t unread = 0;
  };

  explicit Rig(routing::Settings settings = {}, const Disk::Adjust& adjust = {});

  routing::ConnectionId connect();
  void send(routing::ConnectionId connection, std::vector<routing::Command> commands);
  void close(routing::ConnectionId connection);
  // Finishes a turn if one is due, and says whether it was.
  bool turn();
  // Moves the clock, and takes no turn.
  void pass(routing::Duration time);
  void move_wall_clock(routing::Duration jump);
  // They outlast a restart.
  void set_rules(const routing::Rules& rules);

  // The steps of the store and the sockets. Each says whether it had anything to do.
  bool has_batches() const { return !batches_.empty(); }
  bool write_batches(std::size_t most = SIZE_MAX);
  bool report_commit();
  bool run_read();
  bool deliver_page();
  bool sweep();
  bool read_socket(routing::ConnectionId connection);

  // Takes all steps and turns until nothing is left to do at this time. Throws if that is never.
  void settle();
  // The same, with a disk that does nothing.
  void settle_without_disk();

  // Sends the clients away and commits all, as on SIGTERM.
  void stop();
  // Starts again from the batches that were written; without stop() this is a crash.
  void restart();

  routing::QueueReport report(std::string_view queue) const;
  std::size_t message_memory() const { return host_->memory_used().messages; }
  // For an operator's orders and questions.
  routing::VirtualHost& stirred_host();
  routing::Inspector inspect() const { return host_->inspect(); }
  routing::SteadyTime steady_now() const { return now_.steady; }
  routing::WallTime now() const { return now_.wall; }
  // The batch that holds the changes of the turn under way, or of the one being reported.
  routing::CommitId open_batch() const {
    return routing::CommitId{static_cast<std::uint64_t>(last_cut_) + 1};
  }
  routing::CommitId last_written() const { return last_written_; }

  Disk disk;
  std::map<routing::ConnectionId, Peer> peers;
  std::vector<Event> events;  // Those that the default listener has gathered.
  std::function<void(const Event&)> on_event = [this](const Event& e) { events.push_back(e); };
  // After the events of the turn that cut it.
  std::function<void(routing::CommitId)> on_batch = [](routing::CommitId) {};

 private:
  void receive(const routing::Output& output);
  void run_until_idle(bool with_disk);

  routing::Settings settings_;
  routing::Now now_{routing::SteadyTime{std::chrono::hours{1}},
                    routing::WallTime{std::chrono::hours{500'000}}};
  std::unique_ptr<routing::VirtualHost> host_;
  routing::SteadyTime next_turn_;
  std::uint64_t last_connection_ = 0;

  std::deque<storage::HostChanges> batches_;
  std::deque<routing::Read> reads_;
  std::deque<routing::Page> pages_;
  routing::CommitId last_cut_{};
  routing::CommitId last_written_{};
  routing::CommitId last_reported_{};
};

}  // namespace tests
