#pragma once

#include <map>
#include <set>

#include "tests/unit/rig.hpp"

namespace tests::simulation::streams {

using routing::Duration;
using routing::Offset;
using routing::WallTime;

inline constexpr const char* log_name = "log";

struct Retention {
  Duration max_age = routing::forever;
  std::uint64_t max_weight = UINT64_MAX;
};

struct Entry {
  amqp::MessageRef message;
  std::string key;  // Empty if it has none, or the stream is not compacted.
  std::string colour;
  WallTime time;

  bool is_tombstone() const { return !key.empty() && message->body().empty(); }
};

// All that has been published to the stream, by offset, and what may have become of it.
class Chronicle {
 public:
  Chronicle(Rig& rig, Duration tombstone_ttl) : rig_(rig), tombstone_ttl_(tombstone_ttl) {}

  // One channel publishes, so the order of these calls is that of the offsets.
  void sent(Entry entry) { entries_.push_back(std::move(entry)); }
  // A client has been told that the messages below `end` are on disk.
  void promised(Offset end) { promised_ = std::max(promised_, end); }
  // To be called whenever the host may have appended or removed, before the clock moves.
  void observe();
  void restarted();
  void set_retention(Retention retention);

  const Entry& at(Offset offset) const { return entries_.at(offset); }
  Offset sent_end() const { return entries_.size(); }
  Offset head() const { return head_; }
  Offset next() const { return next_; }
  Offset first_since(WallTime time) const;
  bool is_superseded(Offset offset) const;
  bool may_be_gone(Offset offset) const { return offset < head_ || may_be_compacted(offset); }
  // Requires: the upkeep has had time for all that it has to do. No reader is below `slowest`.
  void audit(const std::vector<routing::FoundMessage>& found, Offset slowest) const;

 private:
  bool may_be_compacted(Offset offset) const;
  std::uint64_t weight_from(Offset offset) const;

  Rig& rig_;
  Duration tombstone_ttl_;
  Retention retention_;
  Retention strictest_;  // A policy takes a turn to reach the stream, and may come back in a crash.
  std::vector<Entry> entries_;
  std::map<std::string, Offset> latest_;
  Offset head_ = 0;
  Offset next_ = 0;
  Offset promised_ = 0;
};

}  // namespace tests::simulation::streams
