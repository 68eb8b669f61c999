#pragma once

#include <filesystem>
#include <set>

#include "storage/check/report.hpp"
#include "storage/witness.hpp"

namespace storage::check {

// The numbers of the files that make up a store. Some may be missing.
struct FileList {
  std::set<std::uint64_t> tables;
  std::set<std::uint64_t> blobs;
  std::set<std::uint64_t> logs;
};

// Those that the manifest names. If it is damaged, all that are there.
FileList list_files(const std::filesystem::path& store, const Witness::Testimony& synced,
                    Report& report);

}  // namespace storage::check
