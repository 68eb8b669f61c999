#pragma once

#include <functional>
#include <map>
#include <memory>

#include "routing/queue/failed_read.hpp"

namespace routing {

class LogReads;

// One reader's question to the store. Destroying it withdraws the question.
class PendingRead {
 public:
  // `on_page` is also told of a failure, and the read is then tried again.
  PendingRead(LogReads& reads, std::function<void(Page&&)> on_page)
      : reads_(reads), on_page_(std::move(on_page)) {}
  PendingRead(const PendingRead&) = delete;
  PendingRead& operator=(const PendingRead&) = delete;
  ~PendingRead() { cancel(); }

  // Requires: none is pending. It will see every batch up to `after`.
  void ask(Read::What what, std::size_t max_bytes, CommitId after = {});
  void cancel();
  bool is_pending() const { return link_.is_linked() || request_.ticket != 0; }
  bool has_failed() const { return has_failed_; }

 private:
  friend class LogReads;
  void set_failed(bool has_failed);

  LogReads& reads_;
  std::function<void(Page&&)> on_page_;
  Read request_;  // It has a ticket while the store has it.
  CommitId after_{};
  bool has_failed_ = false;
  ListLink link_;
};

// Takes a stream's reads to the store a few at a time, so that however many readers come and go,
// the other queues get their turn.
class LogReads {
 public:
  // `subject` names the stream in the log.
  LogReads(Context& context, QueueId queue, std::string subject)
      : context_(context), queue_(queue), subject_(std::move(subject)) {}

  void accept(Page&& page);

 private:
  friend class PendingRead;
  using Line = List<PendingRead, &PendingRead::link_>;

  void send_waiting();
  void retry(Line& line);

  Context& context_;
  QueueId queue_;
  std::string subject_;
  Line waiting_;
  Line to_retry_;
  std::map<std::uint64_t, PendingRead*> running_;  // Null if it has been withdrawn.
  std::uint64_t last_ticket_ = 0;
  std::size_t failing_ = 0;
  std::unique_ptr<FailedRead> failure_;
  Line without_room_;
  Alarm<SteadyTime> room_alarm_{[this] { retry(without_room_); }};
};

}  // namespace routing
