#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "amqp/error.hpp"
#include "amqp/frame.hpp"

namespace server {

// Cuts a byte stream into frames. Whole frames are handed on where they lie; only one that a read
// has cut short is copied, so an idle connection holds no buffer.
class FrameSplitter {
 public:
  void discard_all() {
    std::string{}.swap(partial_);
    std::string{}.swap(put_off_);
  }
  void set_frame_max(std::uint32_t frame_max) { frame_max_ = frame_max; }

  // The whole size of the frame that is half received; 0 if none is known.
  std::size_t awaited_size() const {
    return partial_.size() < amqp::frame_header_size
               ? 0
               : amqp::FrameHeader::at(partial_.data()).frame_size();
  }
  std::size_t memory() const { return partial_.size() + put_off_.size(); }

  // Calls `on_frame` for each whole frame. If that returns false, the frame and all after it are
  // kept for the next call. After an error the stream cannot be followed further.
  template <typename OnFrame>
  amqp::MaybeError split(std::string_view bytes, OnFrame on_frame) {
    if (!put_off_.empty()) {
      return split_in_place(std::exchange(put_off_, {}).append(bytes), on_frame);
    }
    if (!partial_.empty()) {
      top_up(bytes, amqp::frame_header_size);
      if (partial_.size() < amqp::frame_header_size) return {};
      const auto header = amqp::FrameHeader::at(partial_.data());
      if (!is_acceptable(header)) return refuse(header);
      partial_.reserve(header.frame_size());
      top_up(bytes, header.frame_size());
      if (partial_.size() < header.frame_size()) return {};
      if (auto failure = split_in_place(std::exchange(partial_, {}), on_frame)) return failure;
      if (!put_off_.empty()) {
        put_off_ += bytes;
        return {};
      }
    }
    return split_in_place(bytes, on_frame);
  }

 private:
  template <typename OnFrame>
  amqp::MaybeError split_in_place(std::string_view bytes, OnFrame& on_frame) {
    while (bytes.size() >= amqp::frame_header_size) {
      const auto header = amqp::FrameHeader::at(bytes.data());
      if (!is_acceptable(header)) return refuse(header);
      if (bytes.size() < header.frame_size()) {
        partial_.reserve(header.frame_size());
        break;
      }
      if (static_cast<std::uint8_t>(bytes[header.frame_size() - 1]) != amqp::frame_end) {
        return amqp::Error{amqp::ReplyCode::frame_error, "frame does not end with the byte 0xCE"};
      }
      if (!on_frame(amqp::Frame{header.type,
                                header.channel,
                                {bytes.data() + amqp::frame_header_size, header.payload_size}})) {
        put_off_ = bytes;
        return {};
      }
      bytes.remove_prefix(header.frame_size());
    }
    partial_ = bytes;
    return {};
  }

  void top_up(std::string_view& bytes, std::size_t size) {
    const std::string_view more = bytes.substr(0, size - std::min(size, partial_.size()));
    partial_ += more;
    bytes.remove_prefix(more.size());
  }

  static bool is_known(amqp::FrameType type) {
    using enum amqp::FrameType;
    return type == method || type == header || type == body || type == heartbeat;
  }
  // Some clients leave the overhead out of frame-max, and RabbitMQ lets them.
  bool is_acceptable(const amqp::FrameHeader& header) const {
    return is_known(header.type) && header.payload_size <= frame_max_;
  }
  amqp::Error refuse(const amqp::FrameHeader& header) const {
    if (!is_known(header.type)) {
      return amqp::error(amqp::ReplyCode::frame_error, "unknown frame type {}",
                         static_cast<int>(header.type));
    }
    return amqp::error(amqp::ReplyCode::frame_error,
                       "frame too large: a payload of {} bytes, where frame-max is {}",
                       header.payload_size, frame_max_);
  }

  std::uint32_t frame_max_ = amqp::smallest_frame_max;
  std::string partial_;
  std::string put_off_;
};

}  // namespace server
