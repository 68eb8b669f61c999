#pragma once

#include <vector>

#include "routing/slot.hpp"
#include "routing/stream/records.hpp"

namespace routing {

// What a message counts for against a stream's x-max-length-bytes.
inline std::uint32_t weight_of(const amqp::Message& message) {
  return static_cast<std::uint32_t>(message.body().size() + message.properties().size());
}

// A chunk of a stream. A slot whose message has been removed is empty.
struct LogChunk {
  void add(Slot&& slot) {
    if (slot.message) {
      entry.messages += slot.tally();
      entry.stored_weight = entry.weight += weight_of(*slot.message);
      entry.newest = slot.enqueued_at;
      entry.has_large_body = slot.message->large_body() != nullptr;
    } else {
      entry.removed.set(entry.size);
    }
    ++entry.size;
    slots.push_back(std::move(slot));
  }
  LogPlace place_of(std::size_t index) const {
    return {entry.first + index, static_cast<std::uint8_t>(index), slots[index].body_size,
            weight_of(*slots[index].message)};
  }

  LogEntry entry;
  std::vector<Slot> slots;  // None if only the entry was read.
};

}  // namespace routing
