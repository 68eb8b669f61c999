#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "routing/changes.hpp"
#include "routing/core/agenda.hpp"
#include "routing/reads.hpp"

namespace routing {

// A host's side of the commit stream: gathers changes, decides when they become a batch, and
// tells those who wait that it is committed.
//
// A batch is cut only when the store has finished the one before, unless it has grown large. So
// all that happens during one sync shares the next, in chunks as full as they can be.
class Journal {
 public:
  explicit Journal(std::size_t byte_limit) : byte_limit_(byte_limit) {}

  std::size_t limit() const { return byte_limit_; }
  void set_limit(std::size_t bytes) { byte_limit_ = bytes; }

  // The batch that a change made now will be in.
  CommitId pending() const { return open_.id; }
  // The batch that completes every durable change made so far.
  CommitId last_durable() const { return last_durable_; }
  bool is_committed(CommitId id) const { return id <= committed_; }
  // True while so much waits for the disk that nothing should add to it.
  bool congested() const { return waiting_bytes() > byte_limit_; }
  std::size_t waiting_bytes() const { return unwritten_bytes_ + open_bytes_; }

  void record(Space space, Change change);
  // Has `writer` run just before the next cut, to record what its owner has changed by then.
  void record_later(Space space, Task& writer) {
    writers_.add(writer);
    touch(space);
  }
  // Counts message bytes that the pending batch will carry.
  void add_bytes(std::size_t bytes) { open_bytes_ += bytes; }
  void remove_bytes(std::size_t bytes) { open_bytes_ -= bytes; }

  // Someone waits for `id`, so it must not be put off.
  void hurry(CommitId id) { urgent_ = urgent_ || id == pending(); }
  void await(Alarm<CommitId>& alarm, CommitId id) {
    hurry(id);
    waiting_.set_no_later_than(alarm, id);
  }

  // When the pending batch should be cut; empty if there is none, or if it waits for the store.
  std::optional<SteadyTime> cut_due(SteadyTime now);
  // Records what was left to record_later(). More may be recorded between this and cut().
  void run_writers() { writers_.run_all(); }
  Changes cut();
  bool has_room_for_batch() const { return unwritten_bytes_ <= byte_limit_; }
  void committed(CommitId through);

  // Asks for a read that sees every batch up to `after`.
  void read(Read request, CommitId after);
  void take_reads(std::vector<Read>& out);
  void read_finished() { --reads_running_; }

 private:
  struct InFlight {
    CommitId id;
    std::size_t bytes;
  };
  struct WaitingRead {
    Read request;
    CommitId after;
  };

  void touch(Space space) {
    changed_ = true;
    if (space == Space::durable) last_durable_ = pending();
  }

  std::size_t byte_limit_;
  Changes open_{CommitId{1}, {}};
  std::size_t open_bytes_ = 0;
  bool changed_ = false;
  bool urgent_ = false;
  std::optional<SteadyTime> changed_since_;
  TaskList writers_;

  std::deque<InFlight> in_flight_;
  std::size_t unwritten_bytes_ = 0;
  CommitId committed_{};
  CommitId last_durable_{};
  AlarmSet<CommitId> waiting_;

  std::deque<WaitingRead> reads_;
  std::size_t reads_running_ = 0;
};

}  // namespace routing
