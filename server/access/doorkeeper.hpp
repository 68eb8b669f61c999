#pragma once

#include <memory>
#include <optional>

#include "amqp/error.hpp"
#include "routing/rules/quota.hpp"
#include "server/access/login.hpp"
#include "server/access/throttle.hpp"
#include "server/access/user.hpp"
#include "server/net/peer.hpp"

namespace server {
class HostRunner;
}

namespace server::access {

struct Verdict {
  std::optional<User> user;  // Empty if the login is refused.
  Throttle::Clock::duration delay{};
  std::string_view advice;  // A constant that the refused client may be told, or empty.
};

// A connection's place in a virtual host.
struct Admission {
  std::shared_ptr<HostRunner> host;
  routing::Quota::Ticket of_host;
  routing::Quota::Ticket of_user;
};

// All that a handshake asks of the node, so that the protocol can run without one.
class Doorkeeper {
 public:
  virtual ~Doorkeeper() = default;

  virtual std::string cluster_name() const = 0;
  virtual Verdict log_in(const Credentials& credentials, const Peer& peer) = 0;
  virtual Verdict log_in_by_certificate(const Peer& peer) = 0;
  virtual Verdict refuse(const Peer& peer, std::string_view why) = 0;
  virtual amqp::Result<Admission> admit(const std::string& user,
                                        const std::string& virtual_host) = 0;
};

}  // namespace server::access
