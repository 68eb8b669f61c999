#pragma once

#include "routing/core/context.hpp"
#include "routing/core/occasional.hpp"

namespace routing {

// A read that the store could not answer. Its queue goes on waiting for the page, so no message is
// skipped; and it is tried again, since the fault may pass or the queue be purged.
class FailedRead {
 public:
  FailedRead(Context& context, const Read& read)
      : context_(context), retry_([&context, read] { context.journal.read(read, {}); }) {
    ++context_.unreadable_queues;
  }
  FailedRead(const FailedRead&) = delete;
  FailedRead& operator=(const FailedRead&) = delete;
  ~FailedRead() { --context_.unreadable_queues; }

  // `queue` is as Context::describe() gives it.
  void note_failure(const std::string& queue, const std::string& cause) {
    context_.timeouts.set(retry_, context_.now.steady + std::chrono::seconds{1});
    if (!warning_.is_due(context_.now.steady)) return;
    context_.warnings.push_back(fmt::format(
        "{} is held up, since its messages are damaged or cannot be read: {}. Stop the broker and "
        "run `leveret check` (logged once a minute)",
        queue, cause));
  }

 private:
  Context& context_;
  Alarm<SteadyTime> retry_;
  Occasional warning_;
};

}  // namespace routing
