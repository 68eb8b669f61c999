#pragma once

#include "server/cluster/protocol/charter.hpp"

// Who may ask etcd for what. etcd's transactions decide among those who do.
namespace server::cluster {

// A charter to ask for; or else why there is none, for the log and for clients.
struct Bid {
  std::optional<Charter> charter;
  std::string obstacle;
};

// Why `self` must never be part of this cluster, if so.
std::optional<std::string> misfit(const Charter& charter, const Presence& self);

// Requires: there is a charter and no leader key.
Bid bid_to_lead(const View& view, const Presence& self);

// For a new cluster, and for one whose etcd has lost its data. With `has_waited`, a majority of
// empty members no longer waits for the rest, one of which could bring data.
Bid bid_to_found(const View& view, const Presence& self, bool has_waited, std::string new_id);

}  // namespace server::cluster
