#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "routing/changes.hpp"
#include "storage/ballast.hpp"
#include "storage/data_directory.hpp"
#include "storage/sync_times.hpp"
#include "storage/types.hpp"
#include "storage/witness.hpp"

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
  explicit Engine(Settings settings);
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
  Ballast& ballast() { return ballast_; }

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
  struct Part;

  Part& part(routing::Space space);

  Settings settings_;
  DataDirectory directory_;
  Ballast ballast_;
  Witness witness_;
  BodyId last_body_id_ = 0;
  std::uint64_t commit_number_ = 0;
  SyncTimes sync_times_;
  std::unique_ptr<Part> durable_;
  std::unique_ptr<Part> spill_owner_;  // Opened when it is first written to.
  std::atomic<Part*> spill_{nullptr};
};

}  // namespace storage
