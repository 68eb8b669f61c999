#pragma once

#include "routing/rules/allowance.hpp"

namespace routing {

// How many deliveries one channel may have unsettled. Their bookkeeping cannot be evicted, so it
// is claimed from the node's allowance, a step ahead.
class DeliveryRoom {
 public:
  // A Delivery, a Slot, and a share of the chunk that they keep in memory.
  static constexpr std::size_t bytes_each = 256;
  // Every channel may have these, however short memory is.
  static constexpr std::size_t least = 128;

  explicit DeliveryRoom(Allowances& allowances)
      : allowances_(allowances), claim_(allowances.deliveries) {}

  std::size_t used() const { return used_; }
  bool is_full() const { return used_ >= size_; }

  void add() { ++used_; }
  void remove() {
    if (--used_ >= size_ / 2 || size_ == least) return;
    size_ = std::max(least, used_ + used_ / 2);
    claim_.set((size_ - least) * bytes_each);
  }

  bool try_to_grow() {
    const std::size_t size = size_ + std::max(least / 2, size_ / 16);
    if (allowances_.memory_is_low || !claim_.try_set_fairly((size - least) * bytes_each)) {
      return false;
    }
    size_ = size;
    return true;
  }

 private:
  Allowances& allowances_;
  Allowance::Claim claim_;
  std::size_t used_ = 0;
  std::size_t size_ = least;
};

}  // namespace routing
