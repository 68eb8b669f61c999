#include "server/net/listener.hpp"

#include <asio/post.hpp>

#include "server/log.hpp"
#include "server/runtime/machine.hpp"

namespace server {

using asio::ip::tcp;

Listener::Listener(asio::io_context& io, const ListeningSocket& socket, Greeting greeting,
                   std::uint64_t extra_files)
    : greeting_(std::move(greeting)),
      acceptor_(io, socket.is_v6() ? tcp::v6() : tcp::v4(), socket.duplicate()),
      extra_files_(extra_files),
      pause_(io) {}

void Listener::start(std::function<Seat()> next_seat) {
  next_seat_ = std::move(next_seat);
  asio::post(acceptor_.get_executor(), [this] { accept(); });
}

void Listener::stop() {
  asio::post(acceptor_.get_executor(), [this] {
    std::error_code ignored;
    acceptor_.close(ignored);
  });
}

void Listener::accept() {
  Seat seat = next_seat_();
  const asio::any_io_executor executor = seat.io.get_executor();
  acceptor_.async_accept(executor, [this, seat = std::move(seat)](std::error_code failure,
                                                                  tcp::socket socket) mutable {
    if (!acceptor_.is_open()) return;
    if (failure) {
      pause_after(failure);
      return;
    }
    if (has_room_for(socket)) {
      asio::post(seat.io,
                 [this, socket = std::move(socket), admit = std::move(seat.admit)]() mutable {
                   greet(std::move(socket), greeting_, std::move(admit));
                 });
    }
    accept();
  });
}

// A new descriptor is always the lowest that is free, so its number tells how many are in use.
bool Listener::has_room_for(tcp::socket& socket) {
  const FileLimit files = FileLimit::current();
  if (std::cmp_less(socket.native_handle(), files.for_clients() + extra_files_)) return true;
  complain(fmt::format("of the {} files that may be open, only those kept for the store are left",
                       files.most));
  return false;
}

void Listener::complain(std::string_view problem) {
  const auto now = std::chrono::steady_clock::now();
  if (now < quiet_until_) return;
  quiet_until_ = now + std::chrono::minutes{1};
  log::at(log::Level::error, "cannot accept connections for now: {} (logged once a minute)",
          problem);
}

void Listener::pause_after(std::error_code failure) {
  complain(failure.message());
  pause_.expires_after(std::chrono::milliseconds{100});
  pause_.async_wait([this](std::error_code) {
    if (acceptor_.is_open()) accept();
  });
}

}  // namespace server
