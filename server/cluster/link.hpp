#pragma once

#include "server/cluster/protocol/charter.hpp"
#include "server/cluster/protocol/messages.hpp"
#include "server/net/stream.hpp"

namespace server::cluster {

// Ends the wait of a Link. Any thread may ring it.
class Bell {
 public:
  Bell();
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell();

  void ring() const;

 private:
  friend class Link;
  int descriptor_;
};

// Messages between a leader and a follower, for a thread that may block. Its calls throw LinkError.
class Link {
 public:
  Link(Stream&& stream, const Bell& bell);

  amqp::Writer& out() { return out_; }
  // Sends what the socket takes now, and says whether that was all.
  bool send();
  // Waits for bytes, for room to send, or for the bell. True if bytes have come.
  bool wait(std::chrono::milliseconds longest);
  // It lasts until the next wait().
  std::optional<Message> next() { return take_message(unread_); }

 private:
  bool receive();

  asio::io_context unused_;  // Or the socket would wake its loop with every packet.
  Stream stream_;
  const Bell& bell_;
  amqp::Writer out_;
  std::size_t sent_ = 0;
  std::vector<char> in_;
  std::string_view unread_;
};

}  // namespace server::cluster
