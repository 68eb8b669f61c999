#pragma once

#include "server/connection/headroom.hpp"

namespace server {

// One look at all connections, of which there is one a second.
struct Round {
  bool bodies_are_wanted = false;
  bool buffers_are_wanted = false;
};

// Tells whether one direction of a connection sits on memory that others are waiting for.
class StallWatch {
 public:
  static constexpr int patience_rounds = 5;

  void note_moved(std::size_t bytes) { moved_ += bytes; }

  // True once it has, for several rounds, moved too slowly to be through in about a minute.
  bool has_stalled(Round round, Holding holding) {
    constexpr std::size_t trifle = 4096;
    constexpr std::size_t rounds_to_finish = 64;
    const std::size_t wanted = (round.bodies_are_wanted ? holding.large_bodies : 0) +
                               (round.buffers_are_wanted ? holding.buffers : 0);
    const bool is_slow = std::exchange(moved_, 0) * rounds_to_finish < wanted;
    slow_rounds_ = wanted > trifle && is_slow ? slow_rounds_ + 1 : 0;
    return slow_rounds_ >= patience_rounds;
  }

 private:
  std::size_t moved_ = 0;
  int slow_rounds_ = 0;
};

}  // namespace server
