#include "routing/queue/backoff.hpp"

#include <algorithm>
#include <cmath>

namespace routing {

std::optional<Backoff> Backoff::read(ArgumentReader& in) {
  constexpr double highest_factor = 1000;
  constexpr std::string_view type_key = "x-delayed-retry-type";
  const auto type = in.choice(type_key, {"disabled", "all", "failed", "returned"});
  const auto shortest = in.duration("x-delayed-retry-min", 0);
  const Backoff backoff{type != "returned",
                        type != "failed",
                        shortest.value_or(Duration{}),
                        in.duration("x-delayed-retry-max", 0).value_or(longest_ttl),
                        in.real("x-delayed-retry-factor", 1, highest_factor),
                        in.real("x-delayed-retry-jitter", 0, 1).value_or(0)};
  if (type == "disabled") return std::nullopt;
  if (shortest) return backoff;
  for (const std::string_view key : {type_key.data(), "x-delayed-retry-max",
                                     "x-delayed-retry-factor", "x-delayed-retry-jitter"}) {
    if (in.has(key)) in.refuse(key, "expected x-delayed-retry-min beside it");
  }
  return std::nullopt;
}

Duration Backoff::wait(std::uint32_t returns, std::uint64_t chance) const {
  // The power may be infinite, and 0 times that is no number.
  if (shortest == Duration{}) return {};
  const double growth = factor ? std::pow(*factor, returns - 1) : returns;
  const double full = std::min(static_cast<double>(shortest.count()) * growth,
                               static_cast<double>(longest.count()));
  // Downwards, so that waits at the cap are spread too.
  const double cut = jitter * std::ldexp(static_cast<double>(chance), -64);
  return Duration{std::llround(full * (1 - cut))};
}

}  // namespace routing
