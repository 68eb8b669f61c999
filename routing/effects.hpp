#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "amqp/frame.hpp"
#include "amqp/message.hpp"
#include "routing/changes.hpp"
#include "routing/reads.hpp"
#include "routing/types.hpp"

namespace routing {

// A connection is sent no more messages while this much waits for its socket.
inline constexpr std::size_t delivery_window = 512 * kib;
// Windows shrink by this factor while the node's buffers are short.
inline constexpr std::size_t window_shrinkage = 64;
// Progress on the input window is reported in steps of this size, to save wake-ups.
inline constexpr std::size_t input_step = 64 * kib;

struct Deliver {
  amqp::MessageRef message;
  DeliveryTag tag = 0;
  std::uint32_t consumer = 0;  // Indexes Output::consumer_tags.
  amqp::ChannelNumber channel = 0;
  bool redelivered = false;
  Offset offset = no_offset;  // In a stream. It goes out as a header.
};

// Any other method, as its frame's payload, with the message that follows it if there is one.
struct Send {
  std::string payload;
  amqp::MessageRef content;
  amqp::ChannelNumber channel = 0;
};

// What one turn produced for one connection, in order.
struct Output {
  ConnectionId connection{};
  std::vector<std::variant<Deliver, Send>> effects;
  std::vector<std::string> consumer_tags;
  std::size_t weight = 0;        // Its share of the delivery window.
  std::size_t large_bodies = 0;  // Of that weight.
  std::size_t input_taken = 0;
  bool throttled = false;  // Read nothing more until an output says otherwise.
  // The payload of the connection's last method; empty if the socket has gone. The host has
  // forgotten the connection.
  std::optional<std::string> farewell;
};

// Work for the host's owner.
struct Effects {
  std::vector<Output> outputs;
  std::optional<Changes> changes;  // To the store, as one atomic batch.
  std::vector<Read> reads;
  std::vector<std::string> warnings;  // To the log.
};

}  // namespace routing
