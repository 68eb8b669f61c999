#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What operators are told of a cluster.
namespace server::cluster {

struct MemberStatus {
  std::string name;
  std::string address;
  bool leads = false;
  bool is_running = false;
  bool is_in_sync = false;
  std::optional<std::uint64_t> lag;  // In entries of the log; empty if it has not said.
  double lag_seconds = 0;
  std::optional<std::uint64_t> disk_free;
};

struct Status {
  std::size_t count_in_sync() const {
    return static_cast<std::size_t>(std::ranges::count_if(
        members, [](const MemberStatus& one) { return one.is_in_sync && one.is_running; }));
  }

  std::string name;
  std::size_t size = 0;
  std::uint64_t epoch = 0;
  bool leads = false;
  bool reaches_etcd = false;
  std::vector<MemberStatus> members;  // Only the leader knows them.
};

}  // namespace server::cluster
