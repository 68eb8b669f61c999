#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <vector>

namespace storage::check {

// What a look at a data directory has found.
struct Report {
  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    findings.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  bool is_sound() const { return findings.empty(); }

  std::vector<std::string> findings;  // Each is damage. They quote users' names as they are.
  std::uint64_t queues = 0;
  std::uint64_t intact = 0;  // Messages, as are the next two.
  std::uint64_t lost = 0;
  std::uint64_t repeated = 0;  // Settled, but the record of that is gone.
  // Keys are gone, and not only values, so that nothing can tell all that is missing.
  bool has_lost_keys = false;
};

}  // namespace storage::check
