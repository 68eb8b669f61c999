#pragma once

#include <memory>

#include "server/cluster/tenure.hpp"

namespace server::cluster {

// This node's part in its cluster, from the opening of its data directory to the closing. It
// follows and forwards by itself. After a failure of the disk a new one takes over the ports.
class Membership {
 public:
  // `on_news` is called, on any thread, when take_tenure() may have something new. Throws
  // StorageError, or std::runtime_error if the node does not fit the cluster.
  Membership(const Settings& settings, const storage::Settings& store, Ports& ports,
             std::function<void()> on_news);
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership();

  // Null unless this node leads, and all of its log is committed. Throws as the constructor does.
  std::unique_ptr<Tenure> take_tenure();
  // Lets another member take over at once. No commit may follow.
  void leave();
  // Makes the next start quick. Requires: it has left, and there is no tenure.
  void flush();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace server::cluster
