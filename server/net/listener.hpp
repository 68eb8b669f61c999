#pragma once

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>

#include "server/net/greeter.hpp"
#include "server/net/listening_socket.hpp"

namespace server {

// Accepts connections on one port, and greets each on the loop that it is given to.
class Listener {
 public:
  // Where the next connection goes.
  struct Seat {
    asio::io_context& io;
    Admit admit;
  };

  // It may take `extra_files` of those that are kept from clients.
  Listener(asio::io_context& io, const ListeningSocket& socket, Greeting greeting,
           std::uint64_t extra_files = 0);

  // Any thread may call these.
  void start(std::function<Seat()> next_seat);
  void stop();

 private:
  void accept();
  bool has_room_for(asio::ip::tcp::socket& socket);
  void complain(std::string_view problem);
  void pause_after(std::error_code failure);

  Greeting greeting_;
  asio::ip::tcp::acceptor acceptor_;
  std::uint64_t extra_files_;
  std::function<Seat()> next_seat_;
  asio::steady_timer pause_;
  std::chrono::steady_clock::time_point quiet_until_;
};

}  // namespace server
