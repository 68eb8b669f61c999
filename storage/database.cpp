#include "storage/database.hpp"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/file_system.h>
#include <rocksdb/write_batch.h>

#include <algorithm>

#include "storage/ballast.hpp"
#include "storage/log_padding.hpp"
#include "storage/opening.hpp"
#include "storage/torn_manifest.hpp"
#include "storage/witness.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;
using routing::mib;

}  // namespace

Batch::Batch() : writes_(std::make_unique<rocksdb::WriteBatch>()) {}
Batch::Batch(std::string_view encoded)
    : writes_(std::make_unique<rocksdb::WriteBatch>(std::string{encoded})) {}
Batch::~Batch() = default;

void Batch::put(std::string_view key, std::string_view value) {
  require(writes_->Put(key, value), "add to", "a batch");
}

void Batch::erase(std::string_view key) { require(writes_->Delete(key), "add to", "a batch"); }

void Batch::erase_range(std::string_view from, std::string_view to) {
  // RocksDB 7.8 corrupts its write buffer if a range starts at a key that has an insertion hint.
  // So one of chunks starts just after `from`, at a key that is too long for a hint.
  std::string start{from};
  if (has_insertion_hint(from)) {
    erase(from);
    start.append(longest_hinted_key, '\0');
  }
  require(writes_->DeleteRange(start, to), "add to", "a batch");
}

bool Batch::empty() const { return writes_->Count() == 0; }

std::size_t Batch::bytes() const { return writes_->GetDataSize(); }

std::string_view Batch::encoded() const { return writes_->Data(); }

void Batch::clear() {
  constexpr std::size_t kept_capacity = 8 * mib;
  if (writes_->GetDataSize() > kept_capacity) writes_ = std::make_unique<rocksdb::WriteBatch>();
  writes_->Clear();
}

Database::View::View(const Database& database)
    : database_(database), snapshot_(database.db_->GetSnapshot()) {}

Database::View::~View() { database_.db_->ReleaseSnapshot(snapshot_); }

bool Database::View::get(std::string_view key,
                         const std::function<void(std::string_view)>& use) const {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  rocksdb::PinnableSlice value;
  rocksdb::DB& db = *database_.db_;
  const rocksdb::Status status = db.Get(options, db.DefaultColumnFamily(), key, &value);
  if (status.IsNotFound()) return false;
  require(status, "read", database_.path_);
  use(value.ToStringView());
  return true;
}

void Database::View::get_each(std::span<const std::string> keys,
                              const std::function<void(std::size_t, std::string_view)>& use) const {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  const std::vector<rocksdb::Slice> slices{keys.begin(), keys.end()};
  std::vector<rocksdb::PinnableSlice> values(keys.size());
  std::vector<rocksdb::Status> statuses(keys.size());
  rocksdb::DB& db = *database_.db_;
  db.MultiGet(options, db.DefaultColumnFamily(), keys.size(), slices.data(), values.data(),
              statuses.data());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (statuses[index].IsNotFound()) continue;
    require(statuses[index], "read", database_.path_);
    use(index, values[index].ToStringView());
  }
}

void Database::View::scan(
    std::string_view from, std::string_view to,
    const std::function<bool(std::string_view, std::string_view)>& visit) const {
  if (from >= to) return;
  // Without the bound, the end of a scan would walk the tombstones of whatever follows.
  const rocksdb::Slice bound{to};
  rocksdb::ReadOptions options;
  options.snapshot = snapshot_;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> entry{database_.db_->NewIterator(options)};
  for (entry->Seek(from); entry->Valid(); entry->Next()) {
    if (!visit(entry->key().ToStringView(), entry->value().ToStringView())) break;
  }
  require(entry->status(), "read", database_.path_);
}

// rocksdb::Checkpoint also copies the log, which fails if the log's padding is trimmed meanwhile.
Database::Checkpoint::Checkpoint(Database& database)
    : database_(database), alone_(database.checkpoint_mutex_) {
  rocksdb::DB& db = *database.db_;
  require(db.DisableFileDeletions(), "keep the files of", database.path_);
  std::vector<std::string> names;
  const rocksdb::Status status = db.GetLiveFiles(names, &manifest_size_, /*flush_memtable=*/true);
  if (!status.ok()) db.EnableFileDeletions().PermitUncheckedError();
  require(status, "flush", database.path_);
  database.has_checkpoint_ = true;
  for (const std::string& name : names) {
    const fs::path file = database.path_ / fs::path{name}.filename();
    if (file.filename().string().starts_with("MANIFEST-")) {
      manifest_ = file;
    } else if (file.extension() == ".sst" || file.extension() == ".blob") {
      unchanging_files_.push_back(file);
    }
  }
}

Database::Checkpoint::~Checkpoint() {
  database_.db_->EnableFileDeletions().PermitUncheckedError();
  database_.has_checkpoint_ = false;
}

Database::Database(routing::Space space, const fs::path& path, const Settings& settings,
                   Witness* witness)
    : path_(path),
      has_log_(space == routing::Space::durable),
      much_garbage_(std::min(16 * mib, settings.memory / 6)) {
  auto files = without_manifest_tears(with_padded_logs(
      settings.file_system ? settings.file_system : rocksdb::FileSystem::Default()));
  environment_ = rocksdb::NewCompositeEnv(witness == nullptr ? files : witness->watching(files));
  rocksdb::Options options = options_for(space, settings);
  options.env = environment_.get();
  db_ = open_database(std::move(options), path, witness, settings);
}

Database::~Database() = default;

void Database::write(Batch& batch, bool sync) {
  if (detour_) return detour_(batch);
  rocksdb::WriteOptions options;
  options.disableWAL = !has_log_;
  options.sync = sync && has_log_;
  require(db_->Write(options, batch.writes_.get()), "write to", path_);
}

void Database::write_unlogged(Batch& batch) {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  require(db_->Write(options, batch.writes_.get()), "write to", path_);
}

void Database::flush() { require(db_->Flush({}), "flush", path_); }

std::optional<std::string> Database::flushed_value(std::string_view key) const {
  rocksdb::ReadOptions options;
  options.read_tier = rocksdb::kPersistedTier;
  std::string value;
  const rocksdb::Status status = db_->Get(options, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  require(status, "read", path_);
  return value;
}

void Database::note_erased_range() { note_garbage(much_garbage_); }

std::uint64_t Database::table_bytes_between(std::string_view from, std::string_view to) const {
  const rocksdb::Range range{from, to};
  std::uint64_t bytes = 0;
  require(db_->GetApproximateSizes(&range, 1, &bytes), "measure", path_);
  return bytes;
}

bool Database::has_much_garbage(bool disk_is_low) const {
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

void Database::reclaim_space(bool disk_is_low) {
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

std::vector<Database::BlobFile> Database::blob_files() const {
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

bool Database::is_worth_rewriting(std::span<const BlobFile> files, double least_share) const {
  std::uint64_t live = 0;
  std::uint64_t garbage = 0;
  for (const BlobFile& file : files) {
    live += file.live_bytes;
    garbage += file.garbage_bytes;
  }
  return garbage > 0 && garbage >= much_garbage_ &&
         static_cast<double>(garbage) > least_share * static_cast<double>(live + garbage);
}

std::size_t Database::oldest_that_fit(std::span<const BlobFile> files, std::uint64_t newest,
                                      std::uint64_t room) const {
  std::size_t count = 0;
  for (const BlobFile& file : files) {
    std::error_code is_gone;
    const auto links = fs::hard_link_count(path_ / fmt::format("{:06}.blob", file.number), is_gone);
    if (file.number > newest || file.live_bytes > room || (!is_gone && links > 1)) break;
    room -= file.live_bytes;
    ++count;
  }
  return count;
}

void Database::compact(double rewritten_share) {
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

void Database::stop_background_work() { rocksdb::CancelAllBackgroundWork(db_.get(), false); }

}  // namespace storage
