// libFuzzer's entry points. It leaves flags that start with two dashes to us:
//   --target=NAME      what to fuzz
//   --seeds=DIRECTORY  where to write that target's first inputs

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>

#include "server/log.hpp"
#include "tests/fuzz/target.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace tests::fuzz {
namespace {

const Target* target = nullptr;
Inputs first_inputs;

std::string_view flag_value(std::span<char*> arguments, std::string_view flag) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(flag)) return argument.substr(flag.size());
  }
  return {};
}

void choose_target(std::string_view name) {
  std::string names;
  for (const Target* one : {&frames_target, &tables_target, &connection_target, &records_target,
                            &definitions_target, &peers_target}) {
    if (one->name == name) target = one;
    names.append(" ").append(one->name);
  }
  if (target != nullptr) return;
  fmt::print(stderr, "--target= must name one of:{}\n", names);
  std::exit(2);
}

void write_seeds(const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  for (std::size_t index = 0; index < first_inputs.size(); ++index) {
    std::ofstream file{directory / fmt::format("seed-{}", index), std::ios::binary};
    expect(!(file << first_inputs[index]).flush().fail(), "cannot write to {}", directory.string());
  }
}

std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

std::string mutate_bytes(std::string bytes) {
  constexpr std::size_t most_growth = 32;
  const std::size_t size = bytes.size();
  bytes.resize(size + most_growth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

extern "C" int LLVMFuzzerInitialize(const int* count, char*** values) {
  const std::span arguments{*values, static_cast<std::size_t>(*count)};
  server::log::start(server::log::Level::error, server::log::Format::text);
  choose_target(flag_value(arguments, "--target="));
  first_inputs = target->seeds();
  if (const auto directory = flag_value(arguments, "--seeds="); !directory.empty()) {
    write_seeds(directory);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target->run(as_text(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  Dice dice{seed};
  if (target->mutate != nullptr && dice() % 16 != 0) {
    const std::string mutant = target->mutate(as_text(data, size), first_inputs, dice);
    if (mutant.size() <= room) return std::ranges::copy(mutant, data).out - data;
  }
  // Short inputs run faster, so they grow by little at a time.
  return LLVMFuzzerMutate(data, size, std::min(room, size + size / 2 + 16));
}

}  // namespace tests::fuzz
