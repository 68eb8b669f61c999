#pragma once

#include <functional>
#include <vector>

#include "tests/unit/random.hpp"

namespace tests {

// What a random test can do. Each seed has its own mix, in which some steps are common and others
// never happen: an even mix would purge or crash before anything deep had built up.
class Steps {
 public:
  explicit Steps(Random& random) : random_(random) {}

  // The step gets one of the weights.
  void add(std::initializer_list<std::size_t> weights, const std::function<void()>& step) {
    steps_.insert(steps_.end(), random_.one_of(weights), step);
  }
  void take_any() { (*random_.place_in(steps_))(); }

 private:
  Random& random_;
  std::vector<std::function<void()>> steps_;  // Each as often as its weight.
};

}  // namespace tests
