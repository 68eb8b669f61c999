#pragma once

#include <rocksdb/db.h>

#include "routing/changes.hpp"
#include "storage/keys.hpp"

// How RocksDB is set up, and what is made of the state that it is found in.
namespace storage {

std::shared_ptr<rocksdb::FileSystem> file_system_of(const Settings& settings);

class Witness;

// Longer keys get no insertion hint.
inline constexpr std::size_t longest_hinted_key =
    sizeof(Tag) + sizeof(HostId) + sizeof(routing::QueueId) + sizeof(routing::LaneId) +
    sizeof(routing::Sequence) + 1;

// Throws the kind of StorageError that a failure stands for.
void require(const rocksdb::Status& status, std::string_view action,
             const std::filesystem::path& path);

bool has_insertion_hint(std::string_view key);

rocksdb::Options options_for(routing::Space space, const Settings& settings);

// A log whose unsynced end is torn is read up to the tear, with a warning. If what `witness` knows
// to be synced is missing, it throws DamageError, and keeps whatever a repair could save.
std::unique_ptr<rocksdb::DB> open_database(rocksdb::Options options,
                                           const std::filesystem::path& path,
                                           const Witness* witness, const Settings& settings);

}  // namespace storage
