#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "routing/client/channel.hpp"

namespace routing {

// A connection, as its virtual host sees it: its channels, how fast it may send, and its end.
class Client {
 public:
  // `on_output` is scheduled in `collectors` whenever there is an output to take.
  Client(Host& host, ConnectionId id, const ClientInfo& info, TaskList& collectors,
         std::function<void()> on_output);

  void handle(Input&& input);
  // Closes the connection, once what it has already asked for is done.
  void fail(const amqp::Error& failure, amqp::MethodId cause);
  // After an output with a farewell, the client is to be destroyed.
  Output take_output();

  // Stops its reading until `relief` is run.
  void throttle(TaskList& relief);
  // Takes its user's grant as it now is, and ends the channels whose consumers it no longer allows.
  void renew_grant();
  // A policy may have changed how long its deliveries may be held.
  void review_timeouts();

  const std::string& user() const { return info_.user; }
  bool is_listed() const { return info_.facts != nullptr; }
  const std::map<amqp::ChannelNumber, Channel>& channels() const { return channels_; }
  ClientReport report() const;

  // For its channels.
  amqp::MaybeError count_open_channel();
  void count_closed_channel();
  void parked(std::size_t bytes) { set_parked(parked_bytes_ + bytes); }
  void unparked(std::size_t bytes) { set_parked(parked_bytes_ - bytes); }
  // May destroy that channel.
  void channel_is_idle(amqp::ChannelNumber number);

 private:
  enum class State : std::uint8_t { running, draining, committing, ended };

  Channel& channel(amqp::ChannelNumber number);
  void end(std::string farewell);
  void let_go();
  void say_farewell();
  void set_parked(std::size_t bytes);
  void count_octets(OctetStat stat, std::size_t amount);
  void announce_blocked(const std::string& reason);
  void announce_unblocked();
  void unthrottle();

  Host& host_;
  ConnectionId id_;
  ClientInfo info_;
  Access access_;
  Outlet outlet_;
  std::map<amqp::ChannelNumber, Channel> channels_;
  std::size_t open_channels_ = 0;
  std::vector<Quota::Ticket> channel_tickets_;
  Meter<OctetStat> octets_;
  State state_ = State::running;
  std::string farewell_;

  std::size_t input_taken_ = 0;
  std::size_t parked_bytes_ = 0;
  bool throttled_ = false;
  bool is_paused_ = false;  // By its own connection.
  bool is_blocked_ = false;

  Task unthrottle_{[this] { unthrottle(); }};
  Alarm<SteadyTime> blocked_alarm_{[this] { announce_blocked("waiting for the disk"); }};
  Task let_go_{[this] { let_go(); }};
  Alarm<CommitId> farewell_alarm_{[this] { say_farewell(); }};
};

}  // namespace routing
