#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>

namespace tests {

// The same numbers from a seed with every standard library, which its distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t number() { return engine_(); }
  std::size_t below(std::size_t bound) { return number() % bound; }
  bool percent(std::size_t chance) { return below(100) < chance; }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return std::data(choices)[below(choices.size())];
  }
  // Requires: it is not empty.
  auto place_in(auto& range) {
    return std::next(range.begin(), static_cast<std::ptrdiff_t>(below(range.size())));
  }
  std::string bytes(std::size_t size) {
    std::string text(size, '\0');
    for (char& byte : text) byte = static_cast<char>(number());
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tests
