#pragma once

#include <deque>
#include <memory>

#include "routing/stream/log.hpp"
#include "routing/stream/log_reads.hpp"
#include "routing/stream/stream_options.hpp"

namespace routing {

class Feeds;

// A place in a log, and the chunks that come next. They are read from the store, or, once it has
// reached the end, handed over as they are committed.
class Feed {
 public:
  // `on_page` should peek at once, since what has just been read may be evicted when the turn
  // ends. `on_commit` must only schedule that. Without it there is no reading ahead.
  Feed(Feeds& feeds, const StreamStart& start, std::function<void()> on_page,
       std::function<void()> on_commit = {});
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  // The message at position(), which first moves past what has been removed. Null if it must wait.
  const Slot* peek();
  Offset position() const { return position_; }
  void advance() { ++position_; }
  void seek(Offset offset);
  // Has all that comes next be read again.
  void drop_buffer();
  // True until peek() has found the time that it was to start at.
  bool seeks_time() const { return since_ != overdue; }
  bool has_failed() const { return read_.has_failed(); }

 private:
  friend class Feeds;
  struct Loaded;
  using LoadedRef = std::shared_ptr<const Loaded>;

  void push(LoadedRef chunk);
  void pop();
  void fetch();
  void accept(Page&& page);
  void follow(const std::vector<LoadedRef>& committed);

  Feeds& feeds_;
  std::function<void()> on_page_;
  std::function<void()> on_commit_;
  Offset position_ = 0;
  WallTime since_ = overdue;
  Offset loaded_until_ = 0;  // Every message from the position up to here is in the buffer.
  std::deque<LoadedRef> buffer_;
  std::size_t bytes_ = 0;
  std::size_t last_page_bytes_ = 0;
  PendingRead read_;
  ListLink tail_link_;
  ListLink buffer_link_;
};

// All feeds of one log. Their buffers share its part of the memory budget.
class Feeds {
 public:
  Feeds(Context& context, Log& log, LogReads& reads)
      : context_(context), log_(log), reads_(reads), memory_(context.memory, [this] {
          evict();
          return std::size_t{0};
        }) {}

  void hand_out(std::vector<LogChunk>&& committed);
  std::size_t memory() const { return memory_.bytes(); }
  Tally resident() const { return resident_; }

 private:
  friend class Feed;
  void evict();

  Context& context_;
  Log& log_;
  LogReads& reads_;
  MemoryBudget::Account memory_;
  Tally resident_;
  List<Feed, &Feed::tail_link_> at_tail_;
  List<Feed, &Feed::buffer_link_> with_buffer_;  // The one that has waited longest first.
};

}  // namespace routing
