#pragma once

#include <optional>

#include "routing/arguments.hpp"
#include "routing/commands.hpp"

namespace routing {

// How long a message that has come back waits before it is delivered again.
struct Backoff {
  // Empty if the arguments ask for none.
  static std::optional<Backoff> read(ArgumentReader& in);

  bool applies_to(Outcome outcome) const {
    return outcome == Outcome::requeue ? when_failed : when_handed_back;
  }
  // `returns` counts this one. `chance` is spread evenly over all its values.
  Duration wait(std::uint32_t returns, std::uint64_t chance) const;

  bool when_failed = true;
  bool when_handed_back = true;
  Duration shortest{};
  Duration longest = longest_ttl;
  std::optional<double> factor;  // Without one, the wait grows in even steps.
  double jitter = 0;
};

}  // namespace routing
