#include "storage/check/file_list.hpp"

#include <rocksdb/file_system.h>

#include "storage/rocks/opening.hpp"
#include "storage/rocks/torn_manifest.hpp"

namespace storage::check {
namespace {

namespace fs = std::filesystem;

FileList files_present(const fs::path& store) {
  FileList files;
  if (!fs::exists(store)) return files;
  for (const auto& entry : fs::directory_iterator{store}) {
    const std::uint64_t number = std::strtoull(entry.path().stem().c_str(), nullptr, 10);
    const fs::path kind = entry.path().extension();
    if (kind == ".sst") files.tables.insert(number);
    if (kind == ".blob") files.blobs.insert(number);
    if (kind == ".log") files.logs.insert(number);
  }
  return files;
}

// A crash can leave others, half-written or out of date.
FileList files_in_use(const fs::path& store, const FileList& present) {
  // So that it reads the manifest and nothing else.
  rocksdb::Options options = options_for(routing::Space::durable, {});
  options.create_if_missing = false;
  options.paranoid_checks = false;
  options.skip_stats_update_on_db_open = true;
  options.wal_dir = store.parent_path();
  const auto environment =
      rocksdb::NewCompositeEnv(without_manifest_tears(rocksdb::FileSystem::Default()));
  options.env = environment.get();

  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(options, store, &opened);
  const std::unique_ptr<rocksdb::DB> db{opened};
  if (!status.ok()) throw DamageError(status.ToString());

  FileList files;
  rocksdb::ColumnFamilyMetaData metadata;
  db->GetColumnFamilyMetaData(&metadata);
  for (const auto& level : metadata.levels) {
    for (const auto& table : level.files) files.tables.insert(table.file_number);
  }
  for (const auto& blob : metadata.blob_files) files.blobs.insert(blob.blob_file_number);
  std::uint64_t first_log = 0;
  db->GetIntProperty(rocksdb::DB::Properties::kMinLogNumberToKeep, &first_log);
  files.logs.insert(present.logs.lower_bound(first_log), present.logs.end());
  return files;
}

}  // namespace

FileList list_files(const fs::path& store, const Witness::Testimony& synced, Report& report) {
  FileList present = files_present(store);
  try {
    synced.check_manifest(store);
    // The first start may have ended before it made a store.
    const bool is_blank = present.tables.empty() && present.blobs.empty() && present.logs.empty();
    return is_blank && !fs::exists(store / "CURRENT") ? present : files_in_use(store, present);
  } catch (const DamageError& damage) {
    report.add("the store's list of its files (CURRENT and MANIFEST) is damaged: {}",
               damage.what());
    return present;
  }
}

}  // namespace storage::check
