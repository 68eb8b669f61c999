#pragma once

#include <map>
#include <string>
#include <vector>

#include "amqp/frame.hpp"
#include "routing/commands.hpp"
#include "routing/intake.hpp"
#include "server/connection/headroom.hpp"

namespace server {

// A mistake that ends the connection, and the method that it lies in.
struct Violation {
  amqp::Error error;
  amqp::MethodId cause = amqp::MethodId::none;
};

// Turns the frames of an open connection's channels into commands. A message becomes a command
// only when its last byte has come.
class CommandParser {
 public:
  // A publish that there is no room for. Its content header must be given again.
  struct Stop {
    Shortage cause = Shortage::none;
    std::size_t large_body = 0;
  };

  CommandParser(const std::string& user, const Headroom& headroom)
      : user_(user), headroom_(headroom) {}

  // Asks the node once for all the frames of a read.
  void begin_read(Shortage shortage) {
    shortage_ = shortage;
    stop_ = {};
  }
  const Stop& stop() const { return stop_; }
  // Of messages that are half sent.
  Holding holding() const;
  std::uint64_t body_bytes_missing() const { return current_.missing; }
  void discard_all();

  // Requires: the frame is a method, a header or a body, and its channel is not 0.
  std::optional<Violation> parse(const amqp::Frame& frame, std::vector<routing::Command>& out);

 private:
  // A publish whose frames have not all come.
  struct Assembly {
    enum class Awaits : std::uint8_t { nothing, header, body };
    Holding holding() const;

    Awaits awaits = Awaits::nothing;
    std::string method;           // The payload of its basic.publish.
    routing::PublishDraft draft;  // Without a message if it was refused, and is being skipped.
    std::uint64_t missing = 0;
  };

  void switch_to(amqp::ChannelNumber channel);
  std::optional<Violation> on_method(std::string_view payload, std::vector<routing::Command>& out);
  std::optional<Violation> on_header(std::string_view payload, std::vector<routing::Command>& out);
  std::optional<Violation> on_body(std::string_view payload, std::vector<routing::Command>& out);
  amqp::MaybeError check_size(std::uint64_t body_size) const;
  bool find_room(std::uint64_t body_size, routing::Allowance::Claim& claim);
  void finish_if_whole(std::vector<routing::Command>& out);

  const std::string& user_;
  const Headroom& headroom_;
  Shortage shortage_ = Shortage::none;
  Stop stop_;
  // Clients seldom interleave the frames of two messages, so the channel of the last frame has
  // its state at hand.
  amqp::ChannelNumber channel_ = 0;
  Assembly current_;
  std::map<amqp::ChannelNumber, Assembly> interrupted_;
  Holding of_interrupted_;
};

}  // namespace server
