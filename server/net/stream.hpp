#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <optional>
#include <span>

#include "server/net/tls.hpp"

namespace server {

// A non-blocking socket, with or without TLS. OpenSSL works on the descriptor itself, so an idle
// connection holds no buffer.
class Stream {
 public:
  // read() needs room for this much under TLS.
  static constexpr std::size_t largest_record = 16 * routing::kib;

  explicit Stream(asio::ip::tcp::socket socket) : socket_(std::move(socket)) {}

  void start_tls(const TlsContext& context, ClientCertificate wanted);
  void start_tls_as_peer(const TlsContext& context) {
    tls_ = context.open_peer_session(descriptor());
  }
  // What the handshake waits for; empty once it is done. Throws std::runtime_error if it fails.
  std::optional<asio::socket_base::wait_type> shake_hands();
  const SSL* tls() const { return tls_.get(); }

  // Each gives 0 if it must wait, and nothing if the connection has ended.
  std::optional<std::size_t> read(std::span<char> buffer);
  // What was not taken must be offered again, first and whole.
  std::optional<std::size_t> write(std::string_view bytes);
  // The same for bytes that lie in several places. Requires: under TLS there is one piece.
  std::optional<std::size_t> write(std::span<const std::string_view> pieces);

  template <typename Handler>
  void wait(asio::socket_base::wait_type what, Handler&& handler) {
    socket_.async_wait(what, std::forward<Handler>(handler));
  }
  int descriptor() { return socket_.native_handle(); }
  // Has another loop wait for it. Requires: nothing waits now.
  void move_to(asio::io_context& io);
  bool is_open() const { return socket_.is_open(); }
  void end_sending();
  void close();

 private:
  std::optional<std::size_t> read_records(std::span<char> buffer);
  std::optional<std::size_t> write_records(std::string_view bytes);
  bool must_wait(int outcome) const;

  asio::ip::tcp::socket socket_;
  TlsSession tls_;
};

}  // namespace server
