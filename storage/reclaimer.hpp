#pragma once

#include <atomic>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/types.hpp"

namespace rocksdb {
class DB;
}

namespace storage {

// Decides when a database's deleted data is worth a compaction, and runs it. The thread that writes
// notes the garbage, and another reclaims it.
class Reclaimer {
 public:
  Reclaimer(rocksdb::DB& db, std::filesystem::path path, const Settings& settings);

  // Notes the deletion of something large, which the count of tombstones would not show.
  void note_garbage(std::uint64_t bytes) {
    garbage_bytes_ += bytes;
    noted_.bytes += bytes;
  }
  // The same for a range of keys, whose size is not known.
  void note_erased_range();
  // About how much the table files hold of a range, without the values in blob files.
  std::uint64_t table_bytes_between(std::string_view from, std::string_view to) const;
  // For a range of small keys, which is worth a compaction only if it is a fair share of them all.
  void note_erased_table_bytes(std::uint64_t bytes) {
    erased_table_bytes_ += bytes;
    noted_.table_bytes += bytes;
  }
  // What the writing thread has noted since it last asked, for followers to note too.
  struct Garbage {
    std::uint64_t bytes = 0;
    std::uint64_t table_bytes = 0;
  };
  Garbage take_noted_garbage() { return std::exchange(noted_, {}); }
  // Gives back the space of deleted data, if there is enough to be worth the work.
  void reclaim_space(bool disk_is_low);
  // While a checkpoint keeps the old files, rewriting them would only take more space.
  void set_has_checkpoint(bool has_one) { has_checkpoint_ = has_one; }

 private:
  struct BlobFile {
    std::uint64_t number;
    std::uint64_t live_bytes;
    std::uint64_t garbage_bytes;
  };

  bool has_much_garbage(bool disk_is_low) const;
  // Oldest first.
  std::vector<BlobFile> blob_files() const;
  bool is_worth_rewriting(std::span<const BlobFile> files, double least_share) const;
  // How many of the first files, up to number `newest`, hold no more than `room` that is live.
  // It stops at one that a backup shares, whose space would not come back.
  std::size_t oldest_that_fit(std::span<const BlobFile> files, std::uint64_t newest,
                              std::uint64_t room) const;
  // Also rewrites the live blobs of this share of the blob files, the oldest.
  void compact(double rewritten_share);

  rocksdb::DB* db_;
  std::filesystem::path path_;
  std::uint64_t much_garbage_;  // Less is not worth a compaction.
  Garbage noted_;
  std::atomic<bool> has_checkpoint_{false};
  std::atomic<std::uint64_t> garbage_bytes_{0};
  std::atomic<std::uint64_t> erased_table_bytes_{0};
  std::uint64_t last_seen_sequence_ = 0;  // By reclaim_space(), to tell when we are idle.
};

}  // namespace storage
