#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tests/unit/expect.hpp"

namespace tests::fuzz {

using Inputs = std::vector<std::string>;
using Dice = std::minstd_rand;

struct Target {
  std::string_view name;
  // Any exception that leaves it is a finding.
  void (*run)(std::string_view input);
  Inputs (*seeds)();
  // For an input that few changes of a byte leave whole. It may borrow parts from the seeds.
  std::string (*mutate)(std::string_view input, const Inputs& seeds, Dice& dice) = nullptr;
};

extern const Target frames_target;
extern const Target tables_target;
extern const Target connection_target;
extern const Target records_target;
extern const Target definitions_target;
extern const Target peers_target;

// One of libFuzzer's own mutations, which know what the code has compared its input with.
std::string mutate_bytes(std::string bytes);

// Requires: it is not empty.
auto& any_of(auto& list, Dice& dice) { return list[dice() % list.size()]; }

// Hands `bytes` to `take` in pieces whose sizes follow from `seed`. Each has an allocation of its
// own, so that AddressSanitizer sees a read past its end, or a view that is kept too long.
void in_pieces(std::string_view bytes, std::size_t seed, auto take) {
  Dice dice{seed + 1};
  const std::size_t largest = (2 << seed % 6) + bytes.size() / 64;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, 1 + dice() % largest);
    const std::vector<char> copy{part.begin(), part.end()};
    take(std::string_view{copy.data(), copy.size()});
    bytes.remove_prefix(part.size());
  }
}

}  // namespace tests::fuzz
