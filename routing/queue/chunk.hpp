#pragma once

#include <vector>

#include "routing/core/intrusive.hpp"
#include "routing/reads.hpp"

namespace routing {

class Lane;

// Neighbouring messages of one lane, all persistent or all transient: the unit that is written,
// read and evicted. It stays in memory, with or without its messages, while any of them is held.
struct Chunk {
  Chunk(Lane& owner, LaneId lane_id, Sequence first_sequence, Space home)
      : lane(owner), first(first_sequence), due{never, lane_id, first}, space(home) {}

  Sequence end() const { return first + slots.size(); }
  // There is one, since a chunk ends with its last message.
  const Slot& first_unsettled() const {
    return *std::ranges::find_if(slots,
                                 [](const Slot& slot) { return slot.state != SlotState::settled; });
  }

  Lane& lane;
  Sequence first;
  std::vector<Slot> slots;
  // What is stored of the slots, kept here so that a write need not go through them.
  std::bitset<max_chunk_messages> settled;
  std::uint32_t ready = 0;
  std::uint32_t held = 0;
  std::uint32_t ready_from = 0;  // No slot before it is ready.
  std::size_t memory = 0;        // What its messages are charged to the budget.

  CommitId visible_after{};  // Nothing in it is delivered before this is committed.
  DeadlineKey due;           // No ready slot is due before its deadline.
  WallTime indexed_deadline = never;

  Space space;
  bool stored = false;
  bool has_stored_state = false;
  bool has_large_body = false;
  bool is_plain = true;  // No slot has had a deadline, a return or a doom.

  SetLink ready_link;
  SetLink filled_link;
  SetLink deadline_link;
  ListLink changed_link;
};

// Where a message is. It stays valid until that message is settled, or is ready when a turn ends.
struct Place {
  Chunk* chunk = nullptr;
  std::uint32_t index = 0;

  explicit operator bool() const { return chunk != nullptr; }
  Slot& slot() const { return chunk->slots[index]; }
  Lane& lane() const { return chunk->lane; }
  Sequence sequence() const { return chunk->first + index; }
  Position position() const { return {chunk->due.lane, sequence()}; }
};

}  // namespace routing
