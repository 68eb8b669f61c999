#pragma once

#include "storage/check/salvage.hpp"

namespace storage::check {

// Whether it has a known tag, and the length that goes with that.
bool is_well_formed(std::string_view key);

// Checks what belongs to no virtual host: the form of every key, the counters, and the counts of
// large bodies' holders. None of it is copied by a repair, which works it out anew.
void survey_keys(Salvage& store, Report& report);

}  // namespace storage::check
