#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "amqp/frame.hpp"
#include "amqp/message.hpp"

namespace server {

// The frames of one write to a socket. Long stretches of a body can stay in their message, which
// saves copying them.
class WriteBuffer {
 public:
  // Forgets all, and lets go of the messages.
  void clear();
  // Off at first. Without it there is one piece.
  void lend_bodies(bool lends) { lends_bodies_ = lends; }

  // For all but bodies.
  amqp::Writer& frames() { return frames_; }
  // Adds the first frame of `body`, which is the end of that message's, and returns the rest.
  std::string_view add_body_frame(amqp::ChannelNumber channel, const amqp::MessageRef& message,
                                  std::string_view body, std::uint32_t frame_max);

  std::size_t size() const { return frames_.size() + lent_bytes_; }
  // All bytes in order. They last until the next change.
  std::span<const std::string_view> pieces();
  void copy_rest(std::size_t from, amqp::Writer& out);

 private:
  struct Loan {
    std::size_t at;  // In frames_.
    std::string_view bytes;
    amqp::MessageRef lender;
  };

  amqp::Writer frames_;
  std::vector<Loan> loans_;
  std::size_t lent_bytes_ = 0;
  std::vector<std::string_view> pieces_;
  bool lends_bodies_ = false;
};

}  // namespace server
