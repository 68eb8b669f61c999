#pragma once

#include <functional>

#include "server/cluster/status.hpp"
#include "server/ports.hpp"
#include "storage/vault.hpp"

namespace server::cluster {

// Takes a client that has been greeted. It is called on one thread.
using Adopt = std::function<void(Ports::Service, Stream&&, Peer&&)>;

// A leader's right to serve, as its node sees it. While this lasts, a write to the store returns
// once all in-sync members have it, or throws UnavailableError. Any thread may call it.
class Tenure {
 public:
  Tenure() = default;
  Tenure(const Tenure&) = delete;
  Tenure& operator=(const Tenure&) = delete;
  virtual ~Tenure() = default;

  virtual storage::Vault& vault() = 0;
  // Why nothing can be committed, if so.
  virtual std::optional<std::string> outage() const = 0;
  virtual Status status() const = 0;
  // On the disks of the followers that are in sync.
  virtual std::uint64_t least_free_elsewhere() const = 0;

  virtual void open_doors(Adopt adopt) = 0;
  // No call to `adopt` follows.
  virtual void close_doors() = 0;
};

}  // namespace server::cluster
