#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "routing/types.hpp"

namespace routing {

// Slows the deliveries to a channel that lets them lapse and says nothing. A hung worker would
// otherwise take each message of its queue to the delivery limit.
class Silence {
 public:
  static constexpr std::uint32_t free_rounds = 4;

  // Notes a lapse, and returns how long the channel is now to be given nothing.
  Duration note_lapse(SteadyTime sent_at, SteadyTime now) {
    constexpr Duration longest_pause = std::chrono::minutes{10};
    constexpr std::uint32_t most_doublings = 20;
    // What was out together lapses as one round.
    if (sent_at < last_round_) return {};
    last_round_ = now;
    if (++rounds_ <= free_rounds) return {};
    const Duration held = std::min(now - sent_at, longest_pause);
    return std::min(held * (1 << std::min(rounds_ - free_rounds, most_doublings)), longest_pause);
  }
  // True if there was one.
  bool end() { return std::exchange(rounds_, 0) > 0; }

 private:
  std::uint32_t rounds_ = 0;
  SteadyTime last_round_;
};

}  // namespace routing
