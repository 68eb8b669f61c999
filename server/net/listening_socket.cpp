#include "server/net/listening_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/v6_only.hpp>

#include "server/address.hpp"

namespace server {

using asio::ip::tcp;

namespace {

// "::" stands for every address, also where the kernel has no IPv6.
tcp::endpoint open_for(tcp::acceptor& acceptor, tcp::endpoint endpoint) {
  std::error_code failure;
  acceptor.open(endpoint.protocol(), failure);
  if (failure == asio::error::address_family_not_supported && endpoint.address().is_unspecified()) {
    endpoint = {tcp::v4(), endpoint.port()};
  }
  if (failure) acceptor.open(endpoint.protocol());
  return endpoint;
}

}  // namespace

ListeningSocket::ListeningSocket(std::string_view purpose, const std::string& address,
                                 std::uint16_t port) {
  try {
    asio::io_context io;
    tcp::acceptor acceptor{io};
    const tcp::endpoint endpoint = open_for(acceptor, {asio::ip::make_address(address), port});
    is_v6_ = endpoint.address().is_v6();
    acceptor.set_option(tcp::acceptor::reuse_address{true});
    if (is_v6_) acceptor.set_option(asio::ip::v6_only{false});
    acceptor.bind(endpoint);
    acceptor.listen();
    acceptor.non_blocking(true);
    port_ = acceptor.local_endpoint().port();
    descriptor_ = acceptor.release();
  } catch (const std::system_error& failure) {
    throw std::runtime_error(fmt::format("cannot listen for {} on {}: {}", purpose,
                                         with_port(address, port), failure.code().message()));
  }
}

int ListeningSocket::duplicate() const { return ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0); }

void ListeningSocket::turn_away() const {
  // No more than can have been waiting, though clients come back at once.
  for (int count = 0; count < SOMAXCONN; ++count) {
    const int client = ::accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0) return;
    ::close(client);
  }
}

void ListeningSocket::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

}  // namespace server
