#include "storage/checkpoint.hpp"

#include <fstream>

#include "storage/ballast.hpp"
#include "storage/database.hpp"
#include "storage/plain_file.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;

void sync_path(const fs::path& path) { PlainFile{path, O_RDONLY}.sync(); }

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

}  // namespace storage
