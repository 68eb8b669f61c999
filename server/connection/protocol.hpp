#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/connection/command_parser.hpp"
#include "server/connection/frame_splitter.hpp"
#include "server/connection/handshake.hpp"
#include "server/connection/outbox.hpp"

namespace server {

// One connection's side of AMQP, without its socket or a clock: bytes from the client become
// inputs for the virtual host, and the host's outputs become bytes for the client.
class Protocol {
 public:
  enum class Phase : std::uint8_t {
    opening,
    open,
    leaving_host,  // The host is finishing what it was asked; our last words come back from it.
    awaiting_close_ok,  // We have sent connection.close.
    over,               // Nothing is left but to send what waits.
  };

  Protocol(routing::ConnectionId id, access::Doorkeeper& doorkeeper, Peer peer,
           const Headroom& headroom);

  // With a `shortage` it stops at the first publish. A call with no bytes tries that one again.
  void receive(std::string_view bytes, Shortage shortage = Shortage::none);
  void receive(routing::Output&& output);
  // Closes the connection with that reason.
  void fail(const Violation& violation);
  // The same, and frees what is half received, so that nothing further can be understood.
  void give_up_input(const amqp::Error& reason);
  // As fail(), when its host has halted.
  void abort(const amqp::Error& reason);
  // The socket is closed, or about to be.
  void lose_socket();

  // What has gathered for the host, if anything.
  std::optional<routing::Input> take_input();
  // The same, if bytes have gone either way that the host has not been told of.
  std::optional<routing::Input> take_traffic();
  void count_sent(std::size_t bytes) { input_.octets_sent += bytes; }
  // Requires: an input has been taken.
  HostRunner& host() const { return *handshake_.host(); }
  // Encodes what waits for the client, until `out` holds about `limit` bytes.
  void fill(WriteBuffer& out, std::size_t limit);
  bool has_output() const { return !outbox_.empty() || refuses_header_; }
  const CommandParser::Stop& stop() const { return parser_.stop(); }
  bool has_stopped() const { return stop().cause != Shortage::none; }
  // Has the client told, with connection.blocked, why it has stopped.
  void announce_stop();
  std::size_t awaited_frame_size() const { return is_out_of_step_ ? 0 : splitter_.awaited_size(); }
  std::size_t unparsed_bytes() const { return splitter_.memory(); }
  // Of the message that is coming in, which has its room already.
  std::uint64_t body_bytes_missing() const { return parser_.body_bytes_missing(); }
  Holding inbound() const { return parser_.holding() += {0, splitter_.memory()}; }
  Holding outbound() const { return outbox_.holding(); }

  // False while the host or the client has to catch up.
  bool wants_input() const;
  bool has_unread_replies() const;

  // True from a login that is being slowed until end_hold(). Its answer must wait meanwhile.
  bool is_held() const { return login_delay() > access::Throttle::Clock::duration{}; }
  access::Throttle::Clock::duration login_delay() const { return handshake_.delay(); }
  void end_hold() { handshake_.end_delay(); }

  Phase phase() const { return phase_; }
  // True when we should end the stream. After a client's own close that is left to the client,
  // since some take an end that comes with the close-ok for a failure.
  bool hangs_up() const { return phase_ == Phase::over && !client_has_closed_; }
  const Peer& peer() const { return peer_; }
  std::uint16_t heartbeat_seconds() const { return handshake_.agreement().heartbeat_seconds; }

 private:
  routing::Input hand_over_input();
  void receive_header(std::string_view& bytes);
  void on_frame(const amqp::Frame& frame);
  void on_other_frame(const amqp::Frame& frame);
  void on_connection_method(std::string_view payload);
  void continue_handshake(std::string_view payload);
  void end(std::string last_words);
  void say(std::string last_words);

  const Headroom& headroom_;
  Peer peer_;
  Phase phase_ = Phase::opening;
  std::string header_;  // The protocol header, as far as it has come.
  bool refuses_header_ = false;
  bool is_out_of_step_ = false;  // The frames' boundaries are lost.
  bool client_has_closed_ = false;

  FrameSplitter splitter_;
  Handshake handshake_;
  CommandParser parser_;
  Outbox outbox_;

  routing::Input input_;
  std::size_t last_command_count_ = 0;  // The best guess at the next input's.
  std::size_t input_in_flight_ = 0;
  bool throttled_ = false;
  bool has_announced_stop_ = false;
};

}  // namespace server
