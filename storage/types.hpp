#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "routing/rules/allowance.hpp"
#include "routing/types.hpp"

namespace rocksdb {
class FileSystem;
}

namespace storage {

enum class HostId : std::uint32_t {};  // A virtual host's name in keys. Never reused.
inline constexpr HostId no_host{0};    // For the node's own records.
using BodyId = std::uint64_t;

// The disk has failed us. The message is for the operator.
class StorageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The disk holds what we did not write, so that trying again will not help.
class DamageError : public StorageError {
 public:
  using StorageError::StorageError;
};

class DiskFullError : public StorageError {
 public:
  using StorageError::StorageError;
};

// A cluster's leader cannot have a write replicated. It may yet take effect.
class UnavailableError : public StorageError {
 public:
  using StorageError::StorageError;
};

// A read has been put off, since its large bodies do not fit in memory now.
struct NoRoom : std::exception {};

struct Settings {
  std::filesystem::path directory;
  std::size_t memory = 96 * routing::mib;            // For RocksDB's write buffers and caches.
  std::function<void(const std::string&)> warn;      // May be called from any thread.
  std::shared_ptr<rocksdb::FileSystem> file_system;  // Null for the real one.
  int open_files = 512;                              // For each of the two databases.
  std::uint64_t ballast = 0;
  std::uint64_t disk_free_limit = 0;  // Below it, a replica works harder to give space back.
  std::uint64_t log_kept = 256 * routing::mib;  // By a replica, for followers that are behind.
  std::shared_ptr<routing::Allowances> allowances = std::make_shared<routing::Allowances>();
};

}  // namespace storage
