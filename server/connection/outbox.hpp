#pragma once

#include <list>
#include <string>

#include "amqp/wire.hpp"
#include "routing/effects.hpp"
#include "server/connection/headroom.hpp"
#include "server/connection/write_buffer.hpp"

namespace server {

// What waits to be sent on one connection. Messages wait as references and are encoded a buffer
// at a time, so a client that does not read holds no second copy of them.
class Outbox {
 public:
  void add(routing::Output&& output);
  // A method on channel 0, after all that has been added.
  void add_method(std::string payload);
  bool empty() const { return outputs_.empty(); }

  // Encodes frames until `out` holds `limit` bytes or more, or nothing is left.
  void fill(WriteBuffer& out, std::size_t limit, std::uint32_t frame_max);

  Holding holding() const { return holding_; }
  // How much waits that no window in the host bounds: a client can ask for replies without end.
  std::size_t reply_bytes() const { return reply_bytes_; }
  // The weight of the outputs finished since this was last called, once it is worth reporting.
  std::size_t take_finished_weight() {
    constexpr std::size_t smallest_window = routing::delivery_window / routing::window_shrinkage;
    return finished_weight_ < smallest_window ? 0 : std::exchange(finished_weight_, 0);
  }

 private:
  void begin(amqp::Writer& out, const routing::Output& output, routing::Deliver& deliver);
  void begin(amqp::Writer& out, const routing::Output& output, routing::Send& send);
  void begin_content(amqp::Writer& out, amqp::ChannelNumber channel, amqp::MessageRef&& message,
                     routing::Offset offset);

  struct Entry {
    routing::Output output;
    Holding holding;
  };

  std::list<Entry> outputs_;
  Holding holding_;
  std::size_t next_effect_ = 0;  // In the first output.

  // The message whose body is being sent.
  amqp::MessageRef message_;
  std::string_view body_left_;
  amqp::ChannelNumber channel_ = 0;

  std::size_t reply_bytes_ = 0;
  std::size_t finished_weight_ = 0;
};

}  // namespace server
