#pragma once

#include <cstdint>
#include <string_view>

#include "amqp/frame.hpp"
#include "amqp/methods.hpp"

// The frames that follow a publish, a delivery, a get-ok or a return.
namespace amqp {

struct ContentHeader {
  static constexpr std::size_t fixed_size = 12;  // Of what comes before the properties.

  std::uint64_t body_size = 0;
  std::string_view properties;  // Still encoded.

  // False if the payload is too short, or is not for the basic class.
  bool decode(std::string_view payload) {
    Reader in{payload};
    const std::uint16_t class_id = in.u16();
    in.u16();
    body_size = in.u64();
    properties = in.rest();
    return !in.failed() && class_id == basic_class;
  }
};

void write_content_header(Writer& out, ChannelNumber channel, const ContentHeader& header);

// The same for a message from a stream, as RabbitMQ gives those: with x-stream-offset in place of
// any that it has, and with a delivery mode. Requires: the properties are valid.
void write_stream_header(Writer& out, ChannelNumber channel, const ContentHeader& header,
                         std::uint64_t offset);

// Writes the first frame of `body`, and returns what did not fit. Requires: it is not empty.
std::string_view write_body_frame(Writer& out, ChannelNumber channel, std::string_view body,
                                  std::uint32_t frame_max);

// Writes the header and all the body frames.
void write_content(Writer& out, ChannelNumber channel, std::string_view properties,
                   std::string_view body, std::uint32_t frame_max);

}  // namespace amqp
