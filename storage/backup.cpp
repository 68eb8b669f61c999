#include "storage/backup.hpp"

#include <fmt/core.h>

#include <fstream>

#include "storage/check/file.hpp"
#include "storage/database.hpp"
#include "storage/engine.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;

// No backup's name starts with a dot.
constexpr const char* unfinished = ".unfinished";

void sync_path(const fs::path& path) { check::File{path}.sync(); }

void copy_synced(const fs::path& from, const fs::path& to, std::uint64_t spare,
                 std::optional<std::uint64_t> size = {}) {
  // It may be the broker's own disk, under another mount.
  if (free_space_at(to.parent_path()) < fs::file_size(from) + spare) {
    throw StorageError(fmt::format("it would leave less than {} bytes of its disk free", spare));
  }
  fs::copy_file(from, to);
  if (size) fs::resize_file(to, *size);
  sync_path(to);
}

}  // namespace

void copy_checkpoint(Database& database, const fs::path& store, std::uint64_t spare) {
  const Database::Checkpoint checkpoint{database};
  for (const fs::path& file : checkpoint.unchanging_files()) {
    std::error_code cannot_link;
    fs::create_hard_link(file, store / file.filename(), cannot_link);
    if (cannot_link) copy_synced(file, store / file.filename(), spare);
  }
  const fs::path manifest = checkpoint.manifest().filename();
  copy_synced(checkpoint.manifest(), store / manifest, spare, checkpoint.manifest_size());
  if (!(std::ofstream{store / "CURRENT"} << manifest.string() << '\n' << std::flush)) {
    throw StorageError("cannot write CURRENT");
  }
  sync_path(store / "CURRENT");
  sync_path(store);
}

namespace {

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
  fs::rename(draft, target);
  sync_path(target.parent_path());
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
