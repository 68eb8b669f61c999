#include "routing/client/unacknowledged.hpp"

namespace routing {

void Unacknowledged::put_back(std::vector<Delivery>&& deliveries) {
  if (deliveries.empty()) return;
  close_gaps();
  std::ranges::sort(deliveries, {}, &Delivery::tag);
  const auto middle = static_cast<std::ptrdiff_t>(entries_.size());
  for (Delivery& delivery : deliveries) add(std::move(delivery));
  std::ranges::inplace_merge(entries_, entries_.begin() + middle, {}, &Delivery::tag);
}

const Delivery* Unacknowledged::first_due() const {
  const Delivery* first = nullptr;
  for (const Delivery& entry : entries_) {
    if (entry.consumer && (first == nullptr || entry.due() < first->due())) first = &entry;
  }
  return first;
}

std::size_t Unacknowledged::search(DeliveryTag tag) const {
  const std::size_t index = first_from(tag);
  const bool present =
      index < entries_.size() && entries_[index].tag == tag && entries_[index].consumer;
  return present ? index : entries_.size();
}

std::size_t Unacknowledged::first_from(DeliveryTag tag) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(entries_, tag, {}, &Delivery::tag) -
                                  entries_.begin());
}

void Unacknowledged::close_gaps() {
  constexpr std::size_t kept_capacity = 4096;
  std::erase_if(entries_, [](const Delivery& entry) { return !entry.consumer; });
  first_ = 0;
  if (entries_.capacity() > std::max(kept_capacity, 8 * count_)) entries_.shrink_to_fit();
}

}  // namespace routing
