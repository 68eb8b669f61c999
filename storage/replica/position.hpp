#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace storage {

using Epoch = std::uint64_t;        // Each has at most one leader.
using EntryNumber = std::uint64_t;  // A batch's place in a cluster's log, from 1.

// Two logs that have the same position agree in all before it.
struct LogPosition {
  Epoch epoch = 0;
  EntryNumber number = 0;

  auto operator<=>(const LogPosition&) const = default;
};

// The entries that one epoch has in a log.
struct EpochRun {
  Epoch epoch = 0;
  EntryNumber first = 0;
  EntryNumber last = 0;
};
using History = std::vector<EpochRun>;  // In order.

}  // namespace storage
