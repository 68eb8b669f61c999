#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace server {

// A port that is ours, whether or not a Listener serves it.
class ListeningSocket {
 public:
  // Throws std::runtime_error, which names `purpose`, if it cannot be taken.
  ListeningSocket(std::string_view purpose, const std::string& address, std::uint16_t port);
  ListeningSocket(const ListeningSocket&) = delete;
  ListeningSocket& operator=(const ListeningSocket&) = delete;
  ~ListeningSocket() { close(); }

  std::uint16_t port() const { return port_; }
  bool is_v6() const { return is_v6_; }
  // A descriptor of the same socket, which the caller must close.
  int duplicate() const;

  // Closes the connections that wait to be accepted, so that their clients need not time out.
  void turn_away() const;
  void close();

 private:
  int descriptor_ = -1;
  std::uint16_t port_ = 0;
  bool is_v6_ = false;
};

}  // namespace server
