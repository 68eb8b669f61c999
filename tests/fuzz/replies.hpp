#pragma once

#include <map>
#include <string_view>

#include "server/connection/frame_splitter.hpp"

namespace tests::fuzz {

// Reads what the broker sends on one connection, and throws if a client could object to it.
class Replies {
 public:
  Replies() { splitter_.set_frame_max(UINT32_MAX); }

  // Requires: the bytes end where the broker has ended a write.
  void take(std::string_view bytes);

 private:
  struct Channel {
    std::uint64_t last_delivery = 0;
    bool awaits_header = false;
    std::uint64_t missing = 0;  // Of a body.
  };

  void on_frame(const amqp::Frame& frame);
  void on_connection_method(std::string_view payload);
  static void on_channel_method(std::string_view payload, Channel& channel);

  server::FrameSplitter splitter_;
  std::map<amqp::ChannelNumber, Channel> channels_;  // Those that have been opened.
  bool has_begun_ = false;
  bool has_closed_ = false;
  bool is_over_ = false;
};

}  // namespace tests::fuzz
