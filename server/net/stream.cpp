#include "server/net/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace server {
namespace {

std::optional<std::size_t> write_plain(asio::ip::tcp::socket& socket, const auto& buffers) {
  std::error_code failure;
  const std::size_t size = socket.write_some(buffers, failure);
  return failure && failure != asio::error::would_block ? std::nullopt : std::optional{size};
}

}  // namespace

void Stream::start_tls(const TlsContext& context, ClientCertificate wanted) {
  tls_ = context.open_session(socket_.native_handle(), wanted);
}

std::optional<asio::socket_base::wait_type> Stream::shake_hands() {
  ERR_clear_error();
  switch (SSL_get_error(tls_.get(), SSL_do_handshake(tls_.get()))) {
    case SSL_ERROR_NONE: return std::nullopt;
    case SSL_ERROR_WANT_READ: return asio::socket_base::wait_read;
    case SSL_ERROR_WANT_WRITE: return asio::socket_base::wait_write;
    case SSL_ERROR_SSL: break;
    default: throw std::system_error(std::make_error_code(std::errc::connection_reset));
  }
  const long verdict = SSL_get_verify_result(tls_.get());
  throw std::runtime_error(
      "its TLS handshake failed: " +
      (verdict == X509_V_OK ? take_tls_failure() : X509_verify_cert_error_string(verdict)));
}

std::optional<std::size_t> Stream::read(std::span<char> buffer) {
  if (tls_) return read_records(buffer);
  std::error_code failure;
  const std::size_t size = socket_.read_some(asio::buffer(buffer.data(), buffer.size()), failure);
  return failure && failure != asio::error::would_block ? std::nullopt : std::optional{size};
}

std::optional<std::size_t> Stream::write(std::string_view bytes) {
  if (tls_) return write_records(bytes);
  return write_plain(socket_, asio::buffer(bytes));
}

std::optional<std::size_t> Stream::write(std::span<const std::string_view> pieces) {
  if (pieces.size() == 1) return write(pieces.front());
  CHECK_INVARIANT(!tls_);
  std::vector<asio::const_buffer> buffers;
  buffers.reserve(pieces.size());
  for (const std::string_view piece : pieces) buffers.emplace_back(piece.data(), piece.size());
  return write_plain(socket_, buffers);
}

// Only whole records, since a rest that OpenSSL kept would not make the socket readable.
std::optional<std::size_t> Stream::read_records(std::span<char> buffer) {
  std::size_t total = 0;
  while (buffer.size() - total >= largest_record) {
    std::size_t size = 0;
    ERR_clear_error();
    const int outcome =
        SSL_read_ex(tls_.get(), buffer.data() + total, buffer.size() - total, &size);
    total += size;
    if (outcome == 1) continue;
    if (must_wait(outcome)) break;
    if (total == 0) return std::nullopt;
    // Keeps the socket readable, so that the next call reports the end.
    std::error_code ignored;
    socket_.shutdown(asio::socket_base::shutdown_receive, ignored);
    break;
  }
  return total;
}

std::optional<std::size_t> Stream::write_records(std::string_view bytes) {
  std::size_t total = 0;
  while (total < bytes.size()) {
    std::size_t size = 0;
    ERR_clear_error();
    const int outcome = SSL_write_ex(tls_.get(), bytes.data() + total, bytes.size() - total, &size);
    if (outcome != 1) return must_wait(outcome) ? std::optional{total} : std::nullopt;
    total += size;
  }
  return total;
}

bool Stream::must_wait(int outcome) const {
  const int cause = SSL_get_error(tls_.get(), outcome);
  return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE;
}

void Stream::move_to(asio::io_context& io) {
  const auto protocol = socket_.local_endpoint().protocol();
  socket_ = {io, protocol, socket_.release()};
  socket_.non_blocking(true);
}

void Stream::end_sending() {
  if (tls_) SSL_shutdown(tls_.get());
  std::error_code ignored;
  socket_.shutdown(asio::socket_base::shutdown_send, ignored);
}

void Stream::close() {
  // A client that has said goodbye may wait for our answer.
  if (tls_ && SSL_get_shutdown(tls_.get()) == SSL_RECEIVED_SHUTDOWN) SSL_shutdown(tls_.get());
  tls_.reset();
  std::error_code ignored;
  socket_.close(ignored);
}

}  // namespace server
