#pragma once

#include <functional>
#include <list>

#include "routing/core/context.hpp"

namespace routing {

// A stream's messages as they are stored: appended a chunk at a time, and counted in a summary.
// It holds none in memory beyond their commit.
class Log {
 public:
  // `on_commit` gets the chunks that can now be read; none, if nobody was following.
  Log(Context& context, QueueId queue, std::function<void(std::vector<LogChunk>&&)> on_commit)
      : context_(context), summary_{queue}, on_commit_(std::move(on_commit)) {}

  void recover(const StreamSummary& summary);
  const StreamSummary& summary() const { return summary_; }
  Offset head() const { return summary_.head; }
  // Every message below this is committed, and only those may be read.
  Offset end() const { return end_; }

  // A read must see this batch, or it would find messages that the counts have lost.
  CommitId last_edit() const { return last_edit_; }

  // For a stream with a compaction key. 1 stands for as much as compaction may fall behind.
  double compaction_backlog() const;

  void append(amqp::MessageRef&& message);
  void erase();

  // The rest is for the upkeep. store() must follow each of these three.
  void remove(LogEntry& entry, const LogPlace& place);
  void remove(LogChunk& chunk, std::size_t index);
  void remove_all(LogEntry& entry);
  // These delete a chunk that is empty. The second also writes one anew that has become sparse.
  void store(const LogEntry& entry);
  void store(LogChunk&& chunk);
  static bool is_sparse(const LogEntry& entry);
  void set_latest(SetLatest&& keys);

  // True if the message at head() may have been removed.
  bool has_stale_head() const { return has_stale_head_; }
  void raise_head(Offset head);
  void set_oldest(Offset head, WallTime enqueued_at);
  // `weight` is of the messages that this passes.
  void raise_compacted(Offset compacted, std::uint64_t weight);
  void set_tombstones(SequenceRange tombstones);

  std::size_t followers = 0;  // Those who may want each message as soon as it is committed.

 private:
  struct Uncommitted {
    CommitId batch;
    Offset end;
    std::vector<LogChunk> chunks;
  };

  bool fits_in_open_chunk(const amqp::Message& message) const;
  void changed() { context_.journal.record_later(Space::durable, writer_); }
  void edit(Change change);
  void write();
  void note_commits();

  Context& context_;
  StreamSummary summary_;
  Offset end_ = 0;
  std::function<void(std::vector<LogChunk>&&)> on_commit_;
  std::vector<LogChunk> unwritten_;
  std::size_t open_bytes_ = 0;  // In the last of those.
  std::list<Uncommitted> uncommitted_;
  CommitId last_edit_{};
  bool has_stale_head_ = false;
  Task writer_{[this] { write(); }};
  Alarm<CommitId> commit_alarm_{[this] { note_commits(); }};
};

}  // namespace routing
