#pragma once

#include "server/catalog/catalog.hpp"

namespace tests::fuzz {

std::vector<routing::SetRecord> as_stored(const server::Edits& records);

// Reads the records as a start does. Throws server::Invalid if a pattern does not compile.
void use_as_at_start(const server::Catalog& catalog);
// Reads them as a login does, where nothing may throw.
void use_as_at_login(const server::Catalog& catalog);

}  // namespace tests::fuzz
