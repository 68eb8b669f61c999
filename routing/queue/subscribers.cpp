#include "routing/queue/subscribers.hpp"

namespace routing {

void Subscribers::set_single_active(bool single_active) {
  if (std::exchange(single_active_, single_active) == single_active) return;
  active_ = single_active ? first() : nullptr;
  rotation_.clear();
  for (Subscriber& subscriber : all_) resume(subscriber);
}

void Subscribers::add(Subscriber& subscriber) {
  all_.push_back(subscriber);
  ranked_.insert(subscriber);
  ++count_;
  if (single_active_ && active_ == nullptr) active_ = &subscriber;
  resume(subscriber);
}

void Subscribers::remove(Subscriber& subscriber) {
  subscriber.member_link.unlink();
  subscriber.turn_link.unlink();
  subscriber.rank_link.unlink();
  --count_;
  if (active_ != &subscriber) return;

  // The oldest of the highest priority.
  active_ = ranked_.empty() ? nullptr : &*ranked_.lower_bound(*ranked_.rbegin());
  if (active_ != nullptr) resume(*active_);
}

bool Subscribers::resume(Subscriber& subscriber) {
  if (subscriber.turn_link.is_linked() || !subscriber.member_link.is_linked() ||
      !is_active(subscriber)) {
    return false;
  }
  rotation_[subscriber.priority].push_back(subscriber);
  return true;
}

Subscriber* Subscribers::next() {
  while (!rotation_.empty()) {
    Level& level = rotation_.begin()->second;
    while (!level.empty()) {
      Subscriber& candidate = level.front();
      if (candidate.has_room()) return &candidate;
      level.pop_front();
      candidate.wait_for_room();
    }
    // Most queues have one level, which would otherwise be freed and made again all the time.
    if (rotation_.size() == 1) break;
    rotation_.erase(rotation_.begin());
  }
  return nullptr;
}

}  // namespace routing
