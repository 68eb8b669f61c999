#include "storage/backup.hpp"

#include <fmt/core.h>

#include "storage/checkpoint.hpp"
#include "storage/database.hpp"
#include "storage/engine.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;

// No backup's name starts with a dot.
constexpr const char* unfinished = ".unfinished";

std::uint64_t size_of(const fs::path& directory) {
  std::uint64_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator{directory}) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return bytes;
}

std::uint64_t write_backup(Database& database, const fs::path& draft, const fs::path& target,
                           std::uint64_t spare) {
  fs::remove_all(draft);
  copy_checkpoint(database, DataDirectory{draft}.durable(), spare);
  // So that a copy which no broker could open is found out now.
  Engine{{.directory = draft,
          .memory = 12 * routing::mib,
          .warn = [](const std::string&) {},
          .open_files = 32}}
      .records();
  const std::uint64_t bytes = size_of(draft);
  rename_durably(draft, target);
  return bytes;
}

}  // namespace

std::uint64_t back_up(Database& database, const fs::path& target, std::uint64_t spare) {
  const fs::path draft = target.parent_path() / unfinished;
  try {
    return write_backup(database, draft, target, spare);
  } catch (const std::exception& failure) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    throw StorageError(fmt::format("cannot back up to {}: {}", target.string(), failure.what()));
  }
}

}  // namespace storage
