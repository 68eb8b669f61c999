#pragma once

#include <map>

#include "routing/stream/reader.hpp"
#include "routing/stream/upkeep.hpp"

namespace routing {

// The part that makes a queue a stream: a log in place of the backlog, which consumers read each
// at their own place, and from which only the upkeep removes.
class Stream {
 public:
  using Cursors = std::map<std::string, std::shared_ptr<NamedCursor>, std::less<>>;
  using Count = std::function<void(MessageStat, std::uint64_t)>;

  // `subject` names it in errors.
  Stream(Context& context, QueueId queue, std::string subject, StreamOptions options, Count count);

  void recover(const StreamSummary& summary);
  // Requires: the summary came first.
  void recover(const CursorRecord& record);
  // Requires: the compaction key is the same.
  void set_options(StreamOptions options);

  const Log& log() const { return log_; }
  Feeds& feeds() { return feeds_; }
  void add_to(QueueLoad& load, Now now) const;
  StreamReport report() const;

  void append(amqp::MessageRef&& message);
  void accept(Page&& page);
  void erase();
  void rest();

  const Cursors& cursors() const { return cursors_; }
  // The cursor of that name, made at `start` if there is none.
  amqp::Result<std::shared_ptr<NamedCursor>> cursor(const std::string& name,
                                                    const StreamStart& start);
  amqp::MaybeError delete_cursor(const std::string& name);
  amqp::MaybeError check_readable(const NamedCursor& cursor) const;

 private:
  friend class StreamReader;
  std::shared_ptr<NamedCursor> add_cursor(const std::string& name);
  Offset slowest_position() const;
  bool slows_publishers() const;

  Context& context_;
  std::string subject_;
  StreamOptions options_;
  Count count_;
  Log log_;
  LogReads reads_;
  Feeds feeds_;
  std::optional<Upkeep> upkeep_;  // Empty once it is erased.
  TaskList publishers_;
  Cursors cursors_;
  List<StreamReader, &StreamReader::link> readers_;
};

}  // namespace routing
