#pragma once

#include "routing/core/context.hpp"
#include "routing/core/occasional.hpp"

namespace routing {

// `queue` is as Context::describe() gives it.
inline amqp::Error unreadable(const std::string& queue) {
  return amqp::error(amqp::ReplyCode::internal_error,
                     "the messages of {} are damaged or cannot be read; see the broker's log",
                     queue);
}

// A read that the store could not answer. Its queue goes on waiting for the page, so no message is
// skipped; and it is tried again, since the fault may pass or the queue be purged.
class FailedRead {
 public:
  FailedRead(Context& context, const Read& read)
      : FailedRead(context, [&context, read] { context.journal.read(read, {}); }) {}
  FailedRead(Context& context, std::function<void()> retry)
      : context_(context), retry_(std::move(retry)) {
    ++context_.unreadable_queues;
  }
  FailedRead(const FailedRead&) = delete;
  FailedRead& operator=(const FailedRead&) = delete;
  ~FailedRead() { --context_.unreadable_queues; }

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
