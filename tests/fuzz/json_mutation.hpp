#pragma once

#include "tests/fuzz/target.hpp"

namespace tests::fuzz {

// Changes one value or key of a JSON text, or grafts a part of a donor into it. What is not JSON
// has its bytes changed instead. Requires: the donors are JSON.
std::string mutate_json(std::string_view text, const Inputs& donors, Dice& dice);

}  // namespace tests::fuzz
