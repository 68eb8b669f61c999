#pragma once

#include <asio/steady_timer.hpp>
#include <memory>

#include "server/connection/protocol.hpp"
#include "server/connection/stall_watch.hpp"
#include "server/net/stream.hpp"

namespace server {

class EventLoop;

// Gives a Protocol its socket and its clock. Only its own event loop calls it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(EventLoop& loop, access::Doorkeeper& doorkeeper, Stream stream,
             routing::ConnectionId id, Peer peer);

  void start();
  void receive(routing::Output&& output);
  // The broker is stopping.
  void turn_away_if_opening();
  // Its host has halted.
  void abort(const amqp::Error& reason);
  // Tells the host of its traffic, and closes it if it sits on memory that others wait for.
  void review(Round round);
  // Each is false if there is still no room: for the publish that it has stopped at, or for the
  // rest of a frame.
  bool try_to_publish();
  bool try_to_finish_frame();

 private:
  // Does all that the protocol now asks for.
  void advance();
  void submit_input();
  Holding outbound() const { return protocol_.outbound() += {0, unsent_.size()}; }
  bool is_reading() const { return protocol_.wants_input() && !awaits_frame_room_; }
  bool claim_frame();
  void read_when_possible();
  void await_readable();
  void read();
  void write();
  bool write_more();
  bool note_written(std::optional<std::size_t> size, std::size_t offered);
  void await_writable();

  void hold();
  void set_timer();
  void tick();
  void beat();
  void close();

  EventLoop& loop_;

  routing::ConnectionId id_;
  Stream stream_;
  Protocol protocol_;

  bool awaits_readable_ = false;
  bool awaits_writable_ = false;
  bool has_shut_down_ = false;
  bool is_holding_ = false;
  bool awaits_room_ = false;
  bool awaits_frame_room_ = false;
  bool has_waited_a_round_ = false;
  amqp::Writer unsent_;   // Has a buffer only while the socket is full.
  std::size_t sent_ = 0;  // Of that.
  routing::Allowance::Claim buffers_;
  routing::Allowance::Claim frame_;
  StallWatch sending_;
  StallWatch receiving_;

  asio::steady_timer timer_;
  Protocol::Phase timed_phase_ = Protocol::Phase::opening;
  bool wrote_since_tick_ = false;
  bool owes_heartbeat_ = false;
  int silent_ticks_ = 0;
};

}  // namespace server
