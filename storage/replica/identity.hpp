#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "storage/replica/position.hpp"

namespace storage {

// Who a data directory is in its cluster. It is kept outside the replicated keys.
struct Identity {
  // Throws DamageError if the file is malformed.
  static std::optional<Identity> read(const std::filesystem::path& file);
  // It is on disk when this returns.
  void write(const std::filesystem::path& file) const;
  bool operator==(const Identity&) const = default;

  std::string member;   // Random, so that a wiped directory is another member.
  std::string cluster;  // That cluster's random id; empty until it has joined.
  std::string cluster_name;
  Epoch epoch = 0;  // It follows no leader of an earlier one.
  // Of that epoch's leader, to be found again while etcd is down.
  std::string leader_host;
  std::uint16_t leader_port = 0;
};

// Throws StorageError if the data directory belongs to a cluster.
void require_single_node(const std::filesystem::path& root);
// Whether a data directory has entries of a cluster's log, which its store may lack.
bool has_commit_log(const std::filesystem::path& root);

}  // namespace storage
