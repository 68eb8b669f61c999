#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>

#include "storage/types.hpp"

namespace storage {

// Remembers, outside RocksDB, how much has been synced. RocksDB takes a log or a manifest that
// has lost its end for one that a crash tore, and only this can tell the two apart.
//
// It is written after the sync that it tells of, and never synced itself: so it may say too little
// after a power cut, but never too much. Any thread may call it.
class Witness {
 public:
  struct Testimony {
    void check_manifest(const std::filesystem::path& store) const;

    std::uint64_t commit = 0;
    std::uint64_t manifest = 0;  // The number in that file's name.
    std::uint64_t manifest_size = 0;
  };

  // All zeros if the file is missing or blank, as a crash can leave it. Empty if it is damaged.
  static std::optional<Testimony> read(const std::filesystem::path& path);

  Witness(std::filesystem::path path, const Settings& settings);
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  // Each throws DamageError if the store at `store` holds less than was synced.
  void check_manifest(const std::filesystem::path& store) const { at_start_.check_manifest(store); }
  void check_commit(const std::filesystem::path& store, std::uint64_t recovered) const;

  void note_commit(std::uint64_t commit);
  // `inner`, but with each sync of a manifest noted.
  std::shared_ptr<rocksdb::FileSystem> watching(const std::shared_ptr<rocksdb::FileSystem>& inner);
  void note_manifest(std::uint64_t number, std::uint64_t size);

 private:
  void write();

  std::filesystem::path path_;
  Testimony at_start_;
  std::mutex mutex_;
  Testimony latest_;
  int descriptor_ = -1;
};

}  // namespace storage
