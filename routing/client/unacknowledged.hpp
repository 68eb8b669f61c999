#pragma once

#include <algorithm>
#include <vector>

#include "routing/client/consumer.hpp"

namespace routing {

struct Delivery {
  // When it lapses, or closes its channel. One that can lapse is spared the broker's own time-out.
  SteadyTime due() const {
    if (lapses_at != SteadyTime::max() && !consumer->has_chosen_timeout()) return lapses_at;
    return std::min(lapses_at, sent_at + consumer->timeout());
  }

  DeliveryTag tag = 0;
  ConsumerRef consumer;  // Null once it has been taken out.
  Place place;
  SteadyTime sent_at;                        // Or extended.
  SteadyTime lapses_at = SteadyTime::max();  // It then goes back to its queue.
  Receipt receipt;
};

// A channel's outstanding deliveries, in order of tag. One that is taken out leaves a gap, and
// gaps are closed when they are the majority: so each step is cheap whatever the order of the
// acknowledgements, and one forgotten delivery holds no memory for those after it.
class Unacknowledged {
 public:
  std::size_t size() const { return count_; }

  void add(Delivery&& delivery) {
    entries_.push_back(std::move(delivery));
    ++count_;
  }

  // Hands over the delivery `tag`, and with `and_earlier` all before it. False if there is none.
  template <typename Receive>
  bool take(DeliveryTag tag, bool and_earlier, Receive receive) {
    const std::size_t index = index_of(tag);
    if (index == entries_.size()) return false;
    take_range(and_earlier ? first_ : index, index + 1, receive);
    return true;
  }
  template <typename Receive>
  void take_all(Receive receive) {
    take_range(first_, entries_.size(), receive);
  }

  template <typename Receive>
  void take_before(DeliveryTag tag, Receive receive) {
    take_range(first_, first_from(tag), receive);
  }
  template <typename Receive>
  void take_lapsed(SteadyTime now, Receive receive) {
    take_range(first_, entries_.size(), receive,
               [now](const Delivery& entry) { return entry.lapses_at <= now; });
  }
  Delivery* find(DeliveryTag tag) {
    const std::size_t index = index_of(tag);
    return index == entries_.size() ? nullptr : &entries_[index];
  }

  // Takes back deliveries that were handed over.
  void put_back(std::vector<Delivery>&& deliveries);

  // The delivery whose time runs out first; null if there is none.
  const Delivery* first_due() const;

 private:
  std::size_t index_of(DeliveryTag tag) const {
    if (count_ > 0 && tag >= entries_[first_].tag) {
      // It is here unless gaps have been closed, or no-ack deliveries have used up tags.
      const DeliveryTag guess = first_ + (tag - entries_[first_].tag);
      if (guess < entries_.size() && entries_[guess].tag == tag && entries_[guess].consumer) {
        return guess;
      }
    }
    return search(tag);
  }
  std::size_t search(DeliveryTag tag) const;
  std::size_t first_from(DeliveryTag tag) const;

  template <typename Receive>
  void take_range(std::size_t from, std::size_t to, Receive& receive) {
    take_range(from, to, receive, [](const Delivery& /*any*/) { return true; });
  }
  template <typename Receive, typename Test>
  void take_range(std::size_t from, std::size_t to, Receive& receive, Test is_wanted) {
    for (std::size_t index = from; index < to; ++index) {
      if (!entries_[index].consumer || !is_wanted(entries_[index])) continue;
      Delivery taken = std::move(entries_[index]);
      --count_;
      receive(std::move(taken));
    }
    while (first_ < entries_.size() && !entries_[first_].consumer) ++first_;
    if (entries_.size() > 2 * count_) close_gaps();
  }
  void close_gaps();

  std::vector<Delivery> entries_;
  std::size_t first_ = 0;  // No entry before it is in use.
  std::size_t count_ = 0;
};

}  // namespace routing
