#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>

#include "routing/message_ids.hpp"
#include "routing/queue/backlog.hpp"

namespace routing {

// Keeps priorities from reordering a group: a message gets no higher one than an earlier message of
// its group that is still ready.
//
// What was there before this was made, or is too much to keep track of, counts as being of every
// group. That costs some messages their priority for a while, and none its order.
class GroupPriorities {
 public:
  explicit GroupPriorities(Backlog& ready) : ready_(ready) { forget_all(); }

  std::uint8_t limit(GroupId id, std::uint8_t wanted) const {
    for (const auto& [lane, level] : levels_) {
      if (priority_of(lane) >= wanted) break;
      const auto last = level.last_of_group.find(id);
      const Sequence until =
          last == level.last_of_group.end() ? level.unknown_until : last->second + 1;
      if (ready_.lanes().at(lane).ready_from() < until) return priority_of(lane);
    }
    return wanted;
  }

  void note(GroupId id, Position placed) {
    size_ += levels_[placed.lane].last_of_group.insert_or_assign(id, placed.sequence).second;
    if (size_ >= prune_at_) prune();
  }

 private:
  static constexpr std::size_t least_to_prune = 1024;
  static constexpr std::size_t most_tracked = 100'000;

  struct Level {
    Sequence unknown_until = 0;
    std::unordered_map<GroupId, Sequence> last_of_group;
  };

  void prune() {
    for (auto& [lane, level] : levels_) {
      const Sequence ready_from = ready_.lanes().at(lane).ready_from();
      size_ -= std::erase_if(level.last_of_group,
                             [&](const auto& entry) { return entry.second < ready_from; });
    }
    if (size_ > most_tracked) forget_all();
    prune_at_ = std::max(2 * size_, least_to_prune);
  }

  void forget_all() {
    size_ = 0;
    for (const auto& [id, lane] : ready_.lanes()) {
      if (is_first_try_lane(id)) levels_[id] = {lane.next(), {}};
    }
  }

  Backlog& ready_;
  std::map<LaneId, Level> levels_;
  std::size_t size_ = 0;
  std::size_t prune_at_ = least_to_prune;
};

}  // namespace routing
