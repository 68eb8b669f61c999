#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "routing/changes.hpp"
#include "storage/reclaimer.hpp"
#include "storage/types.hpp"

namespace rocksdb {
class DB;
class Env;
class Snapshot;
class WriteBatch;
}  // namespace rocksdb

// RocksDB, as the rest of the store sees it. Every failure throws StorageError.
namespace storage {

class Witness;

// Puts and deletes that are applied together.
class Batch {
 public:
  Batch();
  explicit Batch(std::string_view encoded);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  void put(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  // For the sweeper only: many overlapping ranges exhaust RocksDB's memory.
  void erase_range(std::string_view from, std::string_view to);
  bool empty() const;
  std::size_t bytes() const;
  // As RocksDB's write-ahead log would hold it, a form that every version reads.
  std::string_view encoded() const;
  void clear();

 private:
  friend class Database;
  std::unique_ptr<rocksdb::WriteBatch> writes_;
};

// One RocksDB instance. Any thread may call it.
class Database {
 public:
  // The database as it was at one moment.
  class View {
   public:
    explicit View(const Database& database);
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View();

    // Calls `use` with the value, if there is one.
    void get(std::string_view key, const std::function<void(std::string_view)>& use) const;
    // Calls `use` with the index and the value of each key that has one.
    void get_each(std::span<const std::string> keys,
                  const std::function<void(std::size_t, std::string_view)>& use) const;
    // Visits each key from `from` on and below `to`, while `visit` returns true.
    void scan(std::string_view from, std::string_view to,
              const std::function<bool(std::string_view, std::string_view)>& visit) const;

   private:
    const Database& database_;
    const rocksdb::Snapshot* snapshot_;
  };

  // Flushes the database, and keeps the files that then make it up. A second one waits for the
  // first to end.
  class Checkpoint {
   public:
    explicit Checkpoint(Database& database);
    Checkpoint(const Checkpoint&) = delete;
    Checkpoint& operator=(const Checkpoint&) = delete;
    ~Checkpoint();

    const std::vector<std::filesystem::path>& unchanging_files() const { return unchanging_files_; }
    // It goes on growing, and only so many of its bytes belong to the checkpoint.
    const std::filesystem::path& manifest() const { return manifest_; }
    std::uint64_t manifest_size() const { return manifest_size_; }

   private:
    Database& database_;
    std::lock_guard<std::mutex> alone_;
    std::vector<std::filesystem::path> unchanging_files_;
    std::filesystem::path manifest_;
    std::uint64_t manifest_size_ = 0;
  };

  // `witness` must outlast it; the spill space has none.
  Database(routing::Space space, const std::filesystem::path& path, const Settings& settings,
           Witness* witness = nullptr);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // With `sync`, the batch and all before it survive a power cut once this returns.
  void write(Batch& batch, bool sync);

  // In a cluster a batch is replicated first, and the replica's log stands in for RocksDB's own.
  // `detour` then takes each write(), and must end in write_unlogged().
  void divert_writes(std::function<void(Batch&)> detour) { detour_ = std::move(detour); }
  void write_unlogged(Batch& batch);
  void flush();
  // Among unlogged writes, only what has been flushed outlasts the process.
  std::optional<std::string> flushed_value(std::string_view key) const;

  Reclaimer& reclaimer() { return reclaimer_; }
  // Makes a reclaim_space() that is running return soon. No write may follow.
  void stop_background_work();

 private:
  std::filesystem::path path_;
  bool has_log_;
  std::unique_ptr<rocksdb::Env> environment_;
  std::unique_ptr<rocksdb::DB> db_;
  std::function<void(Batch&)> detour_;
  Reclaimer reclaimer_;
  std::mutex checkpoint_mutex_;
};

// The number stored under `key`; 0 if there is none.
std::uint64_t read_number(const Database& database, std::string_view key);

}  // namespace storage
