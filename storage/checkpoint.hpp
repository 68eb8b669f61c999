#pragma once

#include <cstdint>
#include <filesystem>

namespace storage {

class Database;

// Fills the folder `store` with the database's files, by hard links where it can. There is no log,
// which a flush has emptied of all that came before the call.
void copy_checkpoint(Database& database, const std::filesystem::path& store, std::uint64_t spare);

}  // namespace storage
