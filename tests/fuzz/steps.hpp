#pragma once

#include <cstdint>

#include "tests/fuzz/target.hpp"

// An input that is a list: each step is a kind, a 16-bit length, and that many bytes.
namespace tests::fuzz {

struct Step {
  std::uint8_t kind = 0;
  std::string bytes;
};
using Steps = std::vector<Step>;

// A last step that is cut short is left out.
Steps steps_in(std::string_view input);
std::string input_of(const Steps& steps);

// Changes, moves, repeats or drops a step, or adds some from a seed.
std::string mutate_steps(std::string_view input, const Inputs& seeds, Dice& dice);

}  // namespace tests::fuzz
