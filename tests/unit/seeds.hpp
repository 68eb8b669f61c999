#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "tests/unit/catch.hpp"
#include "tests/unit/random.hpp"

namespace tests {

inline std::uint64_t number_from_environment(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

// Runs `test` with `usual_count` seeds, or with LEVERET_TEST_SEEDS of them, starting from
// LEVERET_TEST_FIRST_SEED.
void for_each_seed(std::uint64_t usual_count, auto test) {
  const std::uint64_t first = number_from_environment("LEVERET_TEST_FIRST_SEED", 1);
  const std::uint64_t count = number_from_environment("LEVERET_TEST_SEEDS", usual_count);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    INFO("to repeat: LEVERET_TEST_FIRST_SEED=" << seed << " LEVERET_TEST_SEEDS=1");
    Random random{seed};
    test(random);
  }
}

}  // namespace tests
