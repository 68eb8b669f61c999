#include "tests/unit/simulation/streams/chronicle.hpp"

namespace tests::simulation::streams {

void Chronicle::observe() {
  const routing::StreamReport stream = rig_.report(log_name).stream.value();
  expect(next_ <= stream.next && stream.next <= entries_.size(), "the end is at {}", stream.next);
  for (; next_ < stream.next; ++next_) {
    Entry& entry = entries_[next_];
    entry.time = std::max(rig_.now(), next_ == 0 ? WallTime{} : entries_[next_ - 1].time);
    if (!entry.key.empty()) latest_[entry.key] = next_;
  }
  expect(head_ <= stream.first, "the head has gone back to {}", stream.first);
  for (; head_ < stream.first; ++head_) {
    expect(may_be_compacted(head_) || rig_.now() - at(head_).time >= strictest_.max_age ||
               (head_ + 1 < next_ && weight_from(head_) > strictest_.max_weight),
           "retention has taken {} for no reason", head_);
  }
}

void Chronicle::restarted() {
  const routing::StreamReport stream = rig_.report(log_name).stream.value();
  expect(stream.next >= promised_, "{} messages are left of {} on disk", stream.next, promised_);
  expect(stream.next <= next_ && stream.first <= head_, "a restart has changed the log");
  entries_.resize(stream.next);
  head_ = stream.first;
  promised_ = next_ = stream.next;
  strictest_ = retention_;
  latest_.clear();
  for (Offset offset = 0; offset < next_; ++offset) {
    if (!at(offset).key.empty()) latest_[at(offset).key] = offset;
  }
}

void Chronicle::set_retention(Retention retention) {
  retention_ = retention;
  strictest_ = {std::min(strictest_.max_age, retention.max_age),
                std::min(strictest_.max_weight, retention.max_weight)};
}

Offset Chronicle::first_since(WallTime time) const {
  Offset offset = head_;
  while (offset < next_ && at(offset).time < time) ++offset;
  return offset;
}

bool Chronicle::is_superseded(Offset offset) const {
  return !at(offset).key.empty() && latest_.at(at(offset).key) > offset;
}

bool Chronicle::may_be_compacted(Offset offset) const {
  const Entry& entry = at(offset);
  return is_superseded(offset) ||
         (entry.is_tombstone() && rig_.now() - entry.time >= tombstone_ttl_);
}

std::uint64_t Chronicle::weight_from(Offset offset) const {
  std::uint64_t weight = 0;
  for (; offset < next_; ++offset) weight += routing::weight_of(*at(offset).message);
  return weight;
}

void Chronicle::audit(const std::vector<routing::FoundMessage>& found, Offset slowest) const {
  // The upkeep pauses before each step, so what has only just fallen due may still be there.
  constexpr Duration leeway = std::chrono::seconds{3};
  routing::Tally tally;
  std::uint64_t weight = 0;
  Offset expected = head_;
  const auto skip_to = [&](Offset offset) {
    expect(expected <= offset, "{} is listed out of order", offset);
    for (; expected < offset; ++expected) expect(may_be_gone(expected), "{} is lost", expected);
  };
  for (const routing::FoundMessage& one : found) {
    skip_to(one.place.chunk);
    const Offset offset = expected++;
    const Entry& entry = at(offset);
    expect(one.message->has_envelope_of(*entry.message) &&
               one.message->body() == entry.message->body() && one.place.enqueued_at == entry.time,
           "{} is another message", offset);
    const Duration age = rig_.now() - entry.time - leeway;
    expect(!is_superseded(offset), "{} has not been compacted", offset);
    expect(!entry.is_tombstone() || offset >= slowest || age < tombstone_ttl_,
           "the tombstone {} is still there", offset);
    expect(age < retention_.max_age, "{} has outstayed its age", offset);
    tally += {1, entry.message->body().size()};
    weight += routing::weight_of(*entry.message);
  }
  skip_to(next_);

  const routing::QueueReport report = rig_.report(log_name);
  expect(report.ready == tally && report.stream.value().weight == weight,
         "it counts {} of {} messages, or their bytes wrongly", report.ready.count, tally.count);
  expect(weight <= retention_.max_weight || tally.count == 1, "{} bytes are kept", weight);
}

}  // namespace tests::simulation::streams
