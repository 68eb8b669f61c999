#pragma once

#include "tests/fuzz/steps.hpp"

// A store as an input. Each step is an entry: its kind is the key's tag, and its bytes are the rest
// of the key as a short string, then the value. The host's id is left out of the key.
namespace tests::fuzz {

Inputs store_seeds();

}  // namespace tests::fuzz
