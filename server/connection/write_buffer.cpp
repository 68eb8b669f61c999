#include "server/connection/write_buffer.hpp"

#include <algorithm>

#include "amqp/content.hpp"

namespace server {
namespace {

// It also keeps a write's pieces within the 64 that Asio passes to one system call.
constexpr std::size_t shortest_loan = 24576;

}  // namespace

void WriteBuffer::clear() {
  frames_.clear();
  loans_.clear();
  lent_bytes_ = 0;
}

std::string_view WriteBuffer::add_body_frame(amqp::ChannelNumber channel,
                                             const amqp::MessageRef& message, std::string_view body,
                                             std::uint32_t frame_max) {
  const std::string_view payload = body.substr(0, frame_max - amqp::frame_overhead);
  if (payload.size() < shortest_loan || !lends_bodies_) {
    return amqp::write_body_frame(frames_, channel, body, frame_max);
  }
  frames_.u8(static_cast<std::uint8_t>(amqp::FrameType::body)).u16(channel);
  frames_.u32(static_cast<std::uint32_t>(payload.size()));
  loans_.push_back({frames_.size(), payload, message});
  lent_bytes_ += payload.size();
  frames_.u8(amqp::frame_end);
  return body.substr(payload.size());
}

std::span<const std::string_view> WriteBuffer::pieces() {
  pieces_.clear();
  std::size_t from = 0;
  for (const Loan& loan : loans_) {
    pieces_.push_back(frames_.view().substr(from, loan.at - from));
    pieces_.push_back(loan.bytes);
    from = loan.at;
  }
  pieces_.push_back(frames_.view().substr(from));
  return pieces_;
}

void WriteBuffer::copy_rest(std::size_t from, amqp::Writer& out) {
  char* at = out.extend(size() - from);
  for (const std::string_view piece : pieces()) {
    const std::size_t skipped = std::min(from, piece.size());
    at = amqp::store(at, piece.substr(skipped));
    from -= skipped;
  }
}

}  // namespace server
