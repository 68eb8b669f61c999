#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "routing/rules/quota.hpp"
#include "server/management/tokens.hpp"
#include "server/settings.hpp"

namespace storage {
class Engine;
}

namespace server {
class Administration;
class Catalog;
class Hosts;
class Monitor;
class TlsContext;
namespace cluster {
class Tenure;
}
namespace access {
class Gate;
}
}  // namespace server

namespace server::management {

// Tools choose their features by this; it is the release whose API we follow.
inline constexpr std::string_view rabbitmq_version = "4.2.0";

struct Listening {
  std::string_view protocol;  // RabbitMQ's name for it.
  std::string_view scheme;
  std::uint16_t port = 0;
};

// The parts of the node that the API works on. Any thread may use each.
struct Broker {
  const Settings& settings;
  const Catalog& catalog;
  Administration& administration;
  Hosts& hosts;
  access::Gate& gate;
  const Monitor& monitor;
  storage::Engine& engine;
  const TlsContext* tls;
  const std::vector<Listening>& listeners;
  const cluster::Tenure* tenure;  // Null on a single node.
  Tokens tokens;
  std::shared_ptr<routing::Quota> large_sorts = std::make_shared<routing::Quota>(2);
  std::mutex backing_up;
  std::atomic<bool> is_stopping = false;  // Long requests end early.
};

}  // namespace server::management
