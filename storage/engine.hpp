#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "routing/changes.hpp"
#include "routing/reads.hpp"
#include "storage/sync_times.hpp"
#include "storage/types.hpp"
#include "storage/vault.hpp"

namespace storage {

struct HostChanges {
  HostId host{};
  routing::Changes changes;
};

// A data directory, as blocking calls. Every failure throws StorageError, and after a failed
// commit() or sweep() it must be opened again: the kernel may have dropped the pages, so a later
// success would prove nothing.
//
// One thread may call commit() and sweep(), one reclaim_space(), and any the rest.
class Engine {
 public:
  // Refuses the directory of a cluster's member.
  explicit Engine(Settings settings);
  // On a replica's open store, whose writes are diverted. The replica gives back its space.
  Engine(Vault& vault, std::shared_ptr<routing::Allowances> allowances);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Reads definitions and summaries, and no message.
  routing::Recovered recover(HostId host) const;
  std::vector<routing::SetRecord> records() const;
  // May throw NoRoom.
  routing::Page read(HostId host, const routing::Read& request) const;

  // Writes all the batches with one sync, or with none if nothing in them is durable.
  void commit(std::span<const HostChanges> batches);
  const SyncTimes& sync_times() const { return sync_times_; }
  Ballast& ballast() { return vault_.ballast; }

  bool has_sweeping() const;
  // Reclaims a slice of what has been discarded. Requires: has_sweeping().
  void sweep();

  // As storage::back_up().
  std::uint64_t back_up(const std::filesystem::path& target, std::uint64_t spare);

  // Compacts away deleted data, if there is much. It can take long.
  void reclaim_space();
  // Makes reclaim_space() return soon. No commit may follow.
  void stop_background_work();

 private:
  struct SpaceWriter;

  SpaceWriter& writer_of(routing::Space space);

  void take_up();
  bool is_replicated() const { return own_vault_ == nullptr; }

  std::unique_ptr<Vault> own_vault_;
  Vault& vault_;
  std::shared_ptr<routing::Allowances> allowances_ = vault_.settings.allowances;
  BodyId last_body_id_ = 0;
  std::uint64_t commit_number_ = 0;
  SyncTimes sync_times_;
  std::unique_ptr<SpaceWriter> durable_;
  std::unique_ptr<Database> spill_database_;  // Opened when it is first written to.
  std::unique_ptr<SpaceWriter> spill_owner_;
  std::atomic<SpaceWriter*> spill_{nullptr};
};

}  // namespace storage
