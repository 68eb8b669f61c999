#pragma once

#include <filesystem>

#include "storage/layout.hpp"
#include "storage/plain_file.hpp"

namespace storage {

inline constexpr unsigned format_version = 1;

// Claims a data directory for this process: makes it if need be, locks it, and checks its format.
// Throws StorageError, and changes nothing, if it is in use or holds anything else.
class DataDirectory {
 public:
  // 0 if its FORMAT file cannot be read.
  static unsigned format_of(const std::filesystem::path& root);

  explicit DataDirectory(std::filesystem::path root);

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path durable() const { return root_ / layout::store; }
  std::filesystem::path spill() const { return root_ / layout::spill; }
  std::filesystem::path ballast() const { return root_ / layout::ballast; }
  std::filesystem::path witness() const { return root_ / layout::witness; }
  std::filesystem::path identity() const { return root_ / layout::identity; }
  std::filesystem::path checkpoints() const { return root_ / layout::checkpoints; }
  std::filesystem::path received() const { return root_ / layout::received; }

 private:
  void lock() const;
  void check_format() const;
  void require_empty() const;
  void create_format() const;

  std::filesystem::path root_;
  PlainFile handle_;
};

}  // namespace storage
