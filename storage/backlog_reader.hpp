#pragma once

#include "routing/reads.hpp"
#include "storage/database.hpp"

namespace storage {

// Answers a read from both spaces. `spill` is null if nothing has been spilled. Throws NoRoom.
routing::Page read_page(const Database& durable, const Database* spill, HostId host,
                        const routing::Read& read, routing::Allowances& allowances);

}  // namespace storage
