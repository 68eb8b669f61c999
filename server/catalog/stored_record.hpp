#pragma once

#include "server/catalog/catalog.hpp"

namespace server {

// Throws Invalid unless the record has all that its readers take for granted. Its patterns are left
// to those who compile them, which a start does anyway.
void check_stored_record(const RecordKey& key, const Json& record);

}  // namespace server
