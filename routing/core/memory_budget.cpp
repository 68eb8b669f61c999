#include "routing/core/memory_budget.hpp"

#include <algorithm>

namespace routing {

std::size_t MemoryBudget::page_size(std::size_t readers) const {
  // A queue holds two pages while it reads ahead, and a page swells when it is decoded.
  return std::min(limit_ / 8 / (account_count_ + 1) / readers, 512 * kib);
}

void MemoryBudget::make_room() {
  constexpr std::size_t step = 2 * mib;
  // Going below the limit keeps the next message from starting another round.
  const std::size_t target = limit_ - std::min(limit_ / 8, step);
  std::size_t written = 0;
  while (used_ > target && written < 2 * step) {
    Account& account = accounts_.front();
    if (account.bytes_ > target / account_count_) {
      written += account.evict_();
    } else {
      accounts_.splice(accounts_.end(), accounts_, accounts_.begin());
    }
  }
}

}  // namespace routing
