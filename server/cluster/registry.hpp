#pragma once

#include <atomic>
#include <map>

#include "server/cluster/etcd.hpp"
#include "server/cluster/protocol/charter.hpp"
#include "server/cluster/worker.hpp"

namespace server::cluster {

// One cluster's keys in etcd, and this node's lease. For one thread; each call throws EtcdError.
class Registry {
 public:
  Registry(const EtcdSettings& settings, const std::string& cluster_name);
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  // Linearizable, as etcd's reads are by default.
  View read();
  // Takes a lease if need be. False if it has had to change something, so that `view` is stale.
  bool register_as(const Presence& self, const View& view);
  bool has_leader_key(const View& view) const { return view.leader_lease == lease_ && lease_ != 0; }

  // Each of these does nothing if the charter has changed since `view`, and says whether it acted.
  // The first takes the leader key too, and does nothing if there is one.
  bool claim(const View& view, const Charter& charter);
  bool amend(const View& view, const Charter& charter);

  void resign();
  // Ends the lease, and so removes this node's keys.
  void leave();

 private:
  Json is_unchanged(const View& view) const;
  Json put(const std::string& name, const Json& value, std::int64_t lease) const;
  bool transact(const Json& comparisons, const Json& changes);
  void revoke(std::int64_t lease);
  void keep_alive();

  std::string prefix_;
  Etcd etcd_;
  Etcd etcd_for_lease_;
  std::map<MemberId, std::int64_t> leases_;  // Of the members, as last read.
  std::atomic<std::int64_t> lease_ = 0;
  Worker renewer_{"lease", [this] { keep_alive(); }};
};

}  // namespace server::cluster
