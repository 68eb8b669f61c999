#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "storage/rocks/suspect_file.hpp"

// RocksDB's write-ahead logs and manifests. Its own reader can skip a damaged record, but drops
// all the megabytes of it, and does not say where it was.
namespace storage {

struct WalRecord {
  struct Flaw {
    std::size_t from = 0;
    std::size_t to = 0;
  };

  std::uint64_t offset = 0;  // In the file, as is `end`.
  std::uint64_t end = 0;
  std::string bytes;
  std::optional<Flaw> flaw;  // The part of `bytes` that cannot be trusted.
};

// Visits each record in order, sound or not, while `visit` returns true.
void read_wal(const SuspectFile& file, const std::function<bool(const WalRecord&)>& visit);

// Where the last record ends that comes before any flaw.
std::uint64_t sound_size_of_wal(const SuspectFile& file);

// The puts and deletes of a write-ahead log's record, but for those that its flaw may have changed.
std::vector<KeyVersion> entries_of(const WalRecord& record);

}  // namespace storage
