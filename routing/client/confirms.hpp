#pragma once

#include <algorithm>
#include <vector>

#include "routing/client/link.hpp"

namespace routing {

// Answers a channel's publishes in order, each once, and as many with one frame as it can.
class Confirms {
 public:
  explicit Confirms(const Link& link) : link_(link) {}

  std::size_t unanswered() const { return last_added_ - last_sent_; }
  // The commit after which all can be answered.
  CommitId last_awaited() const {
    return runs_.empty() ? CommitId{} : std::ranges::max(runs_, {}, &Run::after).after;
  }

  // The next publish's answer, to be sent once `after` is committed.
  void add(bool accepted, CommitId after) {
    after = link_.context().commit_to_confirm(after);
    ++last_added_;
    link_.count_publish(MessageStat::publish_to_confirm);
    if (!runs_.empty() && runs_.back().accepted == accepted && after <= runs_.back().after) {
      runs_.back().through = last_added_;
      return;
    }
    runs_.push_back({last_added_, after, accepted});
    link_.context().journal.hurry(after);
    link_.context().client_work.add(release_);
  }

  // Sends every answer that may be sent.
  void release() {
    Journal& journal = link_.context().journal;
    auto run = runs_.begin();
    for (; run != runs_.end() && journal.is_committed(run->after); ++run) {
      const std::uint64_t covered = run->through - std::exchange(last_sent_, run->through);
      const bool multiple = covered > 1;
      if (run->accepted) {
        link_.count_publish(MessageStat::confirm, covered);
        link_.send(amqp::BasicAck{run->through, multiple});
      } else {
        link_.send(amqp::BasicNack{run->through, multiple, false});
      }
    }
    runs_.erase(runs_.begin(), run);
    if (!runs_.empty()) journal.await(committed_, runs_.front().after);
  }

 private:
  struct Run {
    DeliveryTag through;
    CommitId after;
    bool accepted;
  };

  const Link& link_;
  std::vector<Run> runs_;
  DeliveryTag last_added_ = 0;
  DeliveryTag last_sent_ = 0;
  Task release_{[this] { release(); }};
  Alarm<CommitId> committed_{[this] { release(); }};
};

}  // namespace routing
