#pragma once

#include <algorithm>
#include <utility>

#include "routing/queue/chunk.hpp"

namespace routing {

// Finds the chunks of one queue that hold a message with a deadline of its own, wherever they
// stand. Those in memory are sorted here; for the rest it keeps a place in the index on disk.
class DeadlineIndex {
 public:
  // Notes that a ready slot of `chunk` is due at `deadline`.
  void watch(Chunk& chunk, WallTime deadline) {
    if (deadline >= chunk.due.deadline) return;
    chunk.deadline_link.unlink();
    chunk.due.deadline = deadline;
    in_memory_.insert(chunk);
  }
  static void forget(Chunk& chunk) {
    chunk.deadline_link.unlink();
    chunk.due.deadline = never;
  }

  // The chunk that is due first; null if that may be one on disk. So dead letters keep their order.
  Chunk* first_if_in_memory() {
    if (in_memory_.empty() || std::min(on_disk_, being_read_) < in_memory_.begin()->due)
      return nullptr;
    return &*in_memory_.begin();
  }

  std::vector<Position> in_memory_through(WallTime time) const {
    std::vector<Position> starts;
    for (auto chunk = in_memory_.begin(); chunk != in_memory_.end() && chunk->due.deadline <= time;
         ++chunk) {
      starts.push_back({chunk->due.lane, chunk->first});
    }
    std::ranges::sort(starts);
    return starts;
  }
  Chunk* last_in_memory() { return in_memory_.empty() ? nullptr : &*in_memory_.rbegin(); }

  // Notes that the index on disk has an entry, at or after `entry`, for a chunk not in memory.
  void left_on_disk(DeadlineKey entry) { on_disk_ = std::min(on_disk_, entry); }
  WallTime first_on_disk() const { return on_disk_.deadline; }
  // For a read, whose page says where the index goes on.
  DeadlineKey begin_read() {
    being_read_ = on_disk_;
    return std::exchange(on_disk_, {});
  }
  void end_read(DeadlineKey next) {
    being_read_ = {};
    left_on_disk(next);
  }

  // False if no ready message is doomed, in memory or on disk.
  bool may_have_doomed() const {
    return std::min({in_memory_.empty() ? never : in_memory_.begin()->due.deadline,
                     on_disk_.deadline, being_read_.deadline}) == overdue;
  }

 private:
  SortedSet<Chunk, &Chunk::deadline_link, &Chunk::due> in_memory_;
  DeadlineKey on_disk_;
  DeadlineKey being_read_;
};

}  // namespace routing
