#include "storage/reclaimer.hpp"

#include <rocksdb/db.h>

#include <algorithm>

#include "storage/ballast.hpp"
#include "storage/rocks/opening.hpp"

namespace storage {

Reclaimer::Reclaimer(rocksdb::DB& db, std::filesystem::path path, const Settings& settings)
    : db_(&db),
      path_(std::move(path)),
      much_garbage_(std::min(16 * routing::mib, settings.memory / 6)) {}

void Reclaimer::note_erased_range() { note_garbage(much_garbage_); }

std::uint64_t Reclaimer::table_bytes_between(std::string_view from, std::string_view to) const {
  const rocksdb::Range range{from, to};
  std::uint64_t bytes = 0;
  require(db_->GetApproximateSizes(&range, 1, &bytes), "measure", path_);
  return bytes;
}

bool Reclaimer::has_much_garbage(bool disk_is_low) const {
  const auto property = [&](const std::string& name) {
    std::uint64_t value = 0;
    db_->GetIntProperty(name, &value);
    return value;
  };
  using Properties = rocksdb::DB::Properties;
  if (property(Properties::kTotalSstFilesSize) + property(Properties::kTotalBlobFileSize) <
      much_garbage_) {
    return false;
  }
  // A compaction copies every live key, so it waits until that is a fair price.
  const std::uint64_t price = disk_is_low ? 64 : 8;
  if (garbage_bytes_ >= much_garbage_ ||
      erased_table_bytes_ * price > property(Properties::kTotalSstFilesSize)) {
    return true;
  }

  std::uint64_t entries = property(Properties::kNumEntriesActiveMemTable);
  std::uint64_t deletions = property(Properties::kNumDeletesActiveMemTable);
  std::vector<rocksdb::LiveFileMetaData> files;
  db_->GetLiveFilesMetaData(&files);
  for (const auto& file : files) {
    entries += file.num_entries;
    deletions += file.num_deletions;
  }
  return deletions * price > entries;
}

void Reclaimer::reclaim_space(bool disk_is_low) {
  const std::uint64_t sequence = db_->GetLatestSequenceNumber();
  const bool is_idle = std::exchange(last_seen_sequence_, sequence) == sequence;
  if (has_much_garbage(disk_is_low)) {
    garbage_bytes_ = erased_table_bytes_ = 0;
    compact(0);
  }

  // A queue that is being drained frees whole blob files by itself. Those that it shares with
  // other queues, or with stragglers, go only if what is live is copied out.
  const double least_garbage = disk_is_low ? 1.0 / 16 : is_idle ? 0.5 : 0.75;
  std::vector<BlobFile> files = blob_files();
  if (!is_worth_rewriting(files, least_garbage)) return;
  // In steps that the disk has room for, each of which makes more room for the next.
  for (const std::uint64_t newest = files.back().number;;) {
    const std::size_t count = oldest_that_fit(files, newest, free_space_at(path_) / 2);
    if (count == 0 || has_checkpoint_) return;
    const std::uint64_t oldest = files.front().number;
    // RocksDB rounds down.
    compact(std::min(1.0, (static_cast<double>(count) + 0.5) / static_cast<double>(files.size())));
    files = blob_files();
    if (!is_worth_rewriting(files, 0) || files.front().number == oldest) return;
  }
}

std::vector<Reclaimer::BlobFile> Reclaimer::blob_files() const {
  rocksdb::ColumnFamilyMetaData metadata;
  db_->GetColumnFamilyMetaData(&metadata);
  std::vector<BlobFile> files;
  files.reserve(metadata.blob_files.size());
  for (const auto& file : metadata.blob_files) {
    files.push_back({file.blob_file_number, file.total_blob_bytes - file.garbage_blob_bytes,
                     file.garbage_blob_bytes});
  }
  std::ranges::sort(files, {}, &BlobFile::number);
  return files;
}

bool Reclaimer::is_worth_rewriting(std::span<const BlobFile> files, double least_share) const {
  std::uint64_t live = 0;
  std::uint64_t garbage = 0;
  for (const BlobFile& file : files) {
    live += file.live_bytes;
    garbage += file.garbage_bytes;
  }
  return garbage > 0 && garbage >= much_garbage_ &&
         static_cast<double>(garbage) > least_share * static_cast<double>(live + garbage);
}

std::size_t Reclaimer::oldest_that_fit(std::span<const BlobFile> files, std::uint64_t newest,
                                       std::uint64_t room) const {
  std::size_t count = 0;
  for (const BlobFile& file : files) {
    std::error_code is_gone;
    const auto links =
        std::filesystem::hard_link_count(path_ / fmt::format("{:06}.blob", file.number), is_gone);
    if (file.number > newest || file.live_bytes > room || (!is_gone && links > 1)) break;
    room -= file.live_bytes;
    ++count;
  }
  return count;
}

void Reclaimer::compact(double rewritten_share) {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  if (rewritten_share > 0) {
    options.blob_garbage_collection_policy = rocksdb::BlobGarbageCollectionPolicy::kForce;
    options.blob_garbage_collection_age_cutoff = rewritten_share;
  }
  const rocksdb::Status status = db_->CompactRange(options, nullptr, nullptr);
  if (!status.IsShutdownInProgress() && !status.IsIncomplete()) require(status, "compact", path_);
}

}  // namespace storage
