#pragma once

#include "routing/changes.hpp"
#include "storage/check/salvage.hpp"

namespace storage::check {

// Takes the changes that would make a sound store of all that is intact.
using Keep = std::function<void(HostId, routing::Change)>;

// Is asked about each host that has anything worth keeping or reporting.
using HostNamer = std::function<std::string(HostId)>;

// One that cannot be read has no value.
std::vector<routing::SetRecord> records_in(Salvage& store);

// Checks all but the records against the format in docs/storage.md.
void survey(Salvage& store, const HostNamer& name_of, const Keep& keep, Report& report);

}  // namespace storage::check
