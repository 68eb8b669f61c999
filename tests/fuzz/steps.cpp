#include "tests/fuzz/steps.hpp"

#include "amqp/wire.hpp"

namespace tests::fuzz {
namespace {

Steps::iterator place_in(Steps& steps, Dice& dice) {
  return steps.begin() + static_cast<std::ptrdiff_t>(dice() % (steps.size() + 1));
}

void insert_some(Steps donor, Steps& steps, Dice& dice) {
  const auto first = place_in(donor, dice);
  const auto count = std::min(donor.end() - first, static_cast<std::ptrdiff_t>(1 + dice() % 3));
  steps.insert(place_in(steps, dice), first, first + count);
}

// Most changes of size only make a step malformed, so most of ours keep it.
void change(std::string& bytes, Dice& dice) {
  if (bytes.empty() || dice() % 3 == 0) {
    bytes = mutate_bytes(std::move(bytes));
    return;
  }
  char& byte = any_of(bytes, dice);
  byte =
      static_cast<char>(dice() % 2 == 0 ? byte ^ (1 << dice() % 8) : byte + 1 - 2 * (dice() % 2));
}

}  // namespace

Steps steps_in(std::string_view input) {
  Steps steps;
  for (amqp::Reader in{input}; !in.at_end();) {
    Step step{in.u8(), std::string{in.bytes(in.u16())}};
    if (!in.failed()) steps.push_back(std::move(step));
  }
  return steps;
}

std::string input_of(const Steps& steps) {
  amqp::Writer out;
  for (const auto& [kind, bytes] : steps) {
    out.u8(kind).u16(static_cast<std::uint16_t>(bytes.size())).bytes(bytes);
  }
  return out.str();
}

std::string mutate_steps(std::string_view input, const Inputs& seeds, Dice& dice) {
  Steps steps = steps_in(input);
  const auto roll = dice() % 16;
  if (steps.empty() || roll < 4) {
    insert_some(steps_in(any_of(seeds, dice)), steps, dice);
  } else if (roll < 5) {
    insert_some(steps, steps, dice);
  } else if (roll < 6) {
    std::swap(any_of(steps, dice), any_of(steps, dice));
  } else if (roll < 8) {
    steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(dice() % steps.size()));
  } else if (roll < 9) {
    any_of(steps, dice).kind ^= 1U << dice() % 8;
  } else {
    change(any_of(steps, dice).bytes, dice);
  }
  return input_of(steps);
}

}  // namespace tests::fuzz
