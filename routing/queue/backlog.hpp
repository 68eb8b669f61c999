#pragma once

#include <functional>
#include <map>
#include <memory>

#include "routing/queue/failed_read.hpp"
#include "routing/queue/lane.hpp"

namespace routing {

// The messages on one of a queue's shelves: its lanes, and the reads that bring them from disk.
// One read runs at a time; whoever lacked something looks again when its page has come.
class Backlog {
 public:
  Backlog(Context& context, QueueId queue, Shelf shelf);

  void recover(const LaneSummary& summary);

  Tally ready() const { return state_.ready; }
  Tally held() const { return state_.held; }
  Tally resident() const { return state_.resident; }
  Tally persistent() const;
  // As Lane::oldest().
  std::optional<Slot> oldest() const;
  std::size_t memory() const { return state_.memory.bytes(); }
  // Highest priority first.
  std::map<LaneId, Lane, std::greater<>>& lanes() { return lanes_; }

  std::uint64_t ready_in(LaneId lane) const;

  Place append(LaneId id, Slot&& slot, Space space, CommitId visible_after);
  void restore(Place place);
  void purge();
  void erase();
  bool is_reading() const { return reading_; }
  // Forgets a blocked lane, also on disk. Requires: it is empty, and no read is under way.
  void retire(LaneId id);

  // Requires, as does head(): there is a ready message.
  Lane& top_lane();
  // The message that is next in line; no place if it must be read first.
  Place head() { return head_of(top_lane()); }
  Place head_of(Lane& lane);
  // True if the message is in memory; if not, it is read.
  bool fetch(Place place) {
    if (!place.slot().message) read_from(place.lane(), place.chunk->first);
    return place.slot().message != nullptr;
  }
  // As Lane::chunk_from(). If the chunk at `from` itself may be on disk, it is read.
  Chunk* chunk_from(Lane& lane, Sequence& from);
  void read_ahead_of(Place delivered) {
    Lane& lane = delivered.lane();
    if (lane.should_read_ahead(delivered)) read_from(lane, lane.first_unloaded());
  }

  // A chunk with a message whose own deadline may have come; null if there is none in memory.
  // Those on disk are read.
  Chunk* due_chunk();
  // Looks again at when the ready messages of `chunk` are due.
  void review_deadlines(Chunk& chunk);
  // When due_chunk() should next be asked, not counting the page of a read under way.
  WallTime next_deadline();
  bool may_have_doomed() const { return state_.deadlines.may_have_doomed(); }

  // False if the read has failed, which is then tried again. `describe` names the queue for the
  // log.
  bool accept(Page&& page, const std::function<std::string()>& describe);
  bool is_unreadable() const { return failed_read_ != nullptr; }

 private:
  Lane& lane_for(LaneId id);
  // False if the page contradicts the summaries. The read then still awaits its answer.
  bool absorb(Page&& page);
  void read_from(Lane& lane, Sequence from);
  void start_read(Read::What what, CommitId after);
  void note_ready(Lane& lane) {
    if (top_ == nullptr || lane.id() > top_->id()) top_ = &lane;
  }
  std::size_t evict();

  ShelfState state_;
  std::map<LaneId, Lane, std::greater<>> lanes_;
  Lane* top_ = nullptr;  // No higher lane has a ready message.
  std::unique_ptr<FailedRead> failed_read_;
  Shelf shelf_;
  bool reading_ = false;
};

}  // namespace routing
