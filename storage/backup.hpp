#pragma once

#include <cstdint>
#include <filesystem>

namespace storage {

class Database;

// Makes `target` a data directory with all that was committed to `database` before the call, and
// returns its size. It appears whole and synced, or not at all; a failure throws StorageError.
// It fails rather than leave less than `spare` bytes free there.
// Requires: `target` does not exist, and no other backup is under way.
std::uint64_t back_up(Database& database, const std::filesystem::path& target, std::uint64_t spare);

}  // namespace storage
