#include "storage/rocks/opening.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/wal_filter.h>

#include "storage/records.hpp"
#include "storage/rocks/torn_manifest.hpp"
#include "storage/witness.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;
using routing::kib;
using routing::mib;

// A lane's summary, and its chunks, are each written near their last place in the write buffer.
// Searching from there keeps the cost of a write from growing with the number of queues.
class LanePrefix final : public rocksdb::SliceTransform {
 public:
  static constexpr std::size_t size = longest_hinted_key - sizeof(routing::Sequence) - 1;

  const char* Name() const override { return "LanePrefix"; }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override { return {key.data(), size}; }
  bool InDomain(const rocksdb::Slice& key) const override {
    return has_insertion_hint(key.ToStringView());
  }
};

// RocksDB passes over zeros in its log without a word, and goes on with any record that follows.
// This takes such a gap for damage, so that no write is replayed without those before it.
class GapFinder final : public rocksdb::WalFilter {
 public:
  const char* Name() const override { return "GapFinder"; }

  WalProcessingOption LogRecordFound(unsigned long long /*log_number*/, const std::string& /*name*/,
                                     const rocksdb::WriteBatch& batch,
                                     rocksdb::WriteBatch* /*new_batch*/,
                                     bool* /*batch_changed*/) override {
    // A batch starts with its sequence number, little-endian.
    std::uint64_t sequence = 0;
    for (std::size_t index = sizeof sequence; index-- > 0;) {
      sequence = sequence << 8U | static_cast<unsigned char>(batch.Data()[index]);
    }
    if (next_ && sequence > *next_) return WalProcessingOption::kCorruptedRecord;
    next_ = sequence + batch.Count();
    return WalProcessingOption::kContinueProcessing;
  }

 private:
  std::optional<std::uint64_t> next_;
};

// RocksDB 7.8 aborts if its own log meets a full disk. Whatever matters comes back as a status.
class NoLog final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

enum class Access : std::uint8_t { read_write, read_only };

rocksdb::Status try_to_open(rocksdb::Options options, const fs::path& path, Access access,
                            std::unique_ptr<rocksdb::DB>& db) {
  // RocksDB uses it only while it opens.
  GapFinder finder;
  options.wal_filter = &finder;
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = access == Access::read_only
                               ? rocksdb::DB::OpenForReadOnly(options, path, &opened)
                               : rocksdb::DB::Open(options, path, &opened);
  db.reset(opened);
  return status;
}

std::uint64_t last_commit_in(rocksdb::DB& db, const fs::path& path) {
  std::string value;
  const rocksdb::Status status = db.Get({}, Key{Tag::commit_number}.view(), &value);
  if (status.IsNotFound()) return 0;
  require(status, "read", path);
  return decode_number(value);
}

}  // namespace

bool has_insertion_hint(std::string_view key) {
  return key.size() >= LanePrefix::size && key.size() <= longest_hinted_key &&
         (static_cast<Tag>(key[0]) == Tag::lane || static_cast<Tag>(key[0]) == Tag::chunk);
}

void require(const rocksdb::Status& status, std::string_view action, const fs::path& path) {
  if (status.ok()) return;
  const std::string text =
      fmt::format("cannot {} {}: {}", action, path.string(), status.ToString());
  if (status.IsCorruption() || status.IsPathNotFound()) throw DamageError(text);
  if (status.IsNoSpace()) throw DiskFullError(text);
  throw StorageError(text);
}

rocksdb::Options options_for(routing::Space space, const Settings& settings) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.max_open_files = settings.open_files;
  options.table_cache_numshardbits = 0;  // Or each of 64 shards may keep a file open.
  // A preallocation that does not fit takes all that is left, and recovery then has no room.
  options.manifest_preallocation_size = 64 * kib;
  // The default of 1 GiB would let it grow for months.
  options.max_manifest_file_size = 16 * mib;
  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  // Every other mode opens quietly after some kinds of damage, and drops what follows.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kAbsoluteConsistency;
  // After a failed write nothing more may be confirmed, so RocksDB must not resume by itself.
  options.max_bgerror_resume_count = 0;
  options.avoid_flush_during_shutdown = true;

  // Of the memory, two write buffers of the durable space take 2/3, the spill space's 1/6.
  options.write_buffer_size = settings.memory / (space == routing::Space::durable ? 3 : 12);
  options.max_write_buffer_number = 2;
  // A flush reaches the disk in steps, so that no commit's sync waits behind all of it.
  options.bytes_per_sync = mib;
  // Spares the lookup of a new deduplication key a search of the write buffers.
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.allow_concurrent_memtable_write = false;
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<LanePrefix>();

  // Chunks go to blob files, which compactions do not copy. A file goes when its last chunk does.
  options.enable_blob_files = true;
  options.min_blob_size = kib;
  // A file is rewritten whole, and a disk at its limit must have room for that.
  options.blob_file_size = options.write_buffer_size / 2;
  options.compression = rocksdb::kNoCompression;
  options.level_compaction_dynamic_level_bytes = true;

  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(settings.memory / 12, /*num_shard_bits=*/0);
  table.block_size = 16 * kib;
  // What check/table_file.cpp reads, whatever the defaults of a later RocksDB.
  table.format_version = 5;
  table.checksum = rocksdb::kXXH3;
  table.cache_index_and_filter_blocks = true;
  // Most deduplication keys that are looked up are absent. Their filters outgrow the cache, so a
  // lookup must need only a small part of one.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(/*bits_per_key=*/10));
  table.partition_filters = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

std::shared_ptr<rocksdb::FileSystem> file_system_of(const Settings& settings) {
  return settings.file_system ? settings.file_system : rocksdb::FileSystem::Default();
}

std::unique_ptr<rocksdb::DB> open_database(rocksdb::Options options, const fs::path& path,
                                           const Witness* witness, const Settings& settings) {
  std::unique_ptr<rocksdb::DB> db;
  const auto check_commits = [&] {
    if (witness != nullptr) witness->check_commit(path, last_commit_in(*db, path));
  };
  // First, since opening deletes the files that the manifest does not name.
  if (witness != nullptr) witness->check_manifest(path);

  const bool manifest_is_torn = has_torn_manifest(path);
  const rocksdb::Status strict = manifest_is_torn
                                     ? rocksdb::Status::Corruption("its last write is incomplete")
                                     : try_to_open(options, path, Access::read_write, db);
  if (!strict.IsCorruption()) {
    require(strict, "open", path);
    check_commits();
    return db;
  }

  // A crash can tear a file's unsynced end, and that must need no operator. But opening for
  // writing drops all that follows the tear, so see first what that would cost.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  require(try_to_open(options, path, Access::read_only, db), "open", path);
  check_commits();
  db.reset();
  require(try_to_open(options, path, Access::read_write, db), "open", path);
  settings.warn(fmt::format(
      "the {} in {} has a torn end ({}), as after a crash or a failed write. Every "
      "commit that is known to have been synced is there",
      manifest_is_torn ? "manifest" : "write-ahead log", path.string(), strict.ToString()));
  return db;
}

}  // namespace storage
