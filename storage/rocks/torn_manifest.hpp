#pragma once

#include <filesystem>
#include <memory>

namespace rocksdb {
class FileSystem;
}

// RocksDB passes over a manifest's last write if it is cut short, but not if a power cut has left
// it whole in length and wrong in content. Nothing rests on that write until it is synced, so the
// store is opened without it. Witness::check_manifest() must first show that it was not synced.
namespace storage {

// Whether the manifest in force ends in such a write.
bool has_torn_manifest(const std::filesystem::path& store);

// `inner`, but a manifest is read only as far as its tear.
std::shared_ptr<rocksdb::FileSystem> without_manifest_tears(
    const std::shared_ptr<rocksdb::FileSystem>& inner);

}  // namespace storage
