#pragma once

#include <memory>
#include <string>

#include "routing/commands.hpp"
#include "server/address.hpp"

namespace server {

// The two ends of a connection; behind a load balancer, as that has reported them.
struct Peer {
  std::string name() const { return with_port(address, port); }

  std::string address;
  std::uint16_t port = 0;
  std::string local_address;
  std::uint16_t local_port = 0;
  bool is_loopback = false;
  std::shared_ptr<const routing::TlsFacts> tls;
  std::string certified_user;  // Whom a verified client certificate names.
  std::string forwarded_by;    // The follower that it has connected to, if it has.
};

}  // namespace server
