#pragma once

#include <functional>
#include <optional>

#include "storage/rocks/suspect_file.hpp"

// RocksDB's blob files, which hold the large values, each with its key. It has no public reader.
namespace storage {

struct BlobPlace {
  // From the value of an KeyVersion of the kind `blob`.
  static BlobPlace decode(std::string_view bytes);

  std::uint64_t file = 0;
  std::uint64_t offset = 0;  // Of the value.
  std::uint64_t size = 0;
};

// Empty if it is damaged, or is another key's.
std::optional<std::string> read_blob(const SuspectFile& file, std::string_view key,
                                     BlobPlace place);

// Visits the key of each sound value that can be found without a table. True if all is sound.
bool scan_blobs(const SuspectFile& file, std::uint64_t number,
                const std::function<void(std::string_view, BlobPlace)>& visit);

}  // namespace storage
