#pragma once

#include "routing/stream/named_cursor.hpp"

namespace routing {

class Stream;

// One consumer's way through a stream. It lasts until that consumer's last delivery is settled.
class StreamReader {
 public:
  // `cursor` is null for a consumer without a name.
  StreamReader(Stream& stream, Subscriber& subscriber, ReaderOptions&& options,
               std::shared_ptr<NamedCursor> cursor);
  StreamReader(const StreamReader&) = delete;
  StreamReader& operator=(const StreamReader&) = delete;
  ~StreamReader() { stop(); }

  // Its consumer may have room again.
  void resume() { context_.queue_work.add(work_); }
  // Its consumer has been cancelled.
  void stop();
  void settle(Receipt receipt, Outcome outcome);
  // True if its cursor has since been reset, deleted or taken over.
  bool is_void(Receipt receipt) const { return cursor_ && cursor_->is_void(receipt); }

  bool has_cursor() const { return cursor_ != nullptr; }
  bool is_active() const { return !cursor_ || cursor_->is_active(member_); }
  // Requires: it has not stopped.
  Offset position() const { return cursor_ ? cursor_->position() : feed_->position(); }

  ListLink link;

 private:
  void work();
  const Slot* next_slot();

  Context& context_;
  Stream& stream_;
  Subscriber& subscriber_;
  StreamFilter filter_;
  std::shared_ptr<NamedCursor> cursor_;
  std::unique_ptr<Feed> feed_;  // Null once it has stopped.
  std::uint64_t term_ = 0;      // Of its cursor, when the feed was last used.
  Task work_{[this] { work(); }};
  NamedCursor::Member member_{subscriber_.priority, work_};
};

}  // namespace routing
