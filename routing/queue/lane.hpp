#pragma once

#include <limits>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "routing/core/context.hpp"
#include "routing/queue/chunk.hpp"
#include "routing/queue/deadline_index.hpp"
#include "routing/queue/delivery_mark.hpp"

namespace routing {

// What the lanes on one of a queue's shelves share.
struct ShelfState {
  Context& context;
  QueueId queue;
  MemoryBudget::Account memory;
  Tally ready;
  Tally held;
  Tally resident;  // Ready or held, with its bytes in memory.
  DeadlineIndex deadlines;
  LaneId lowest_filled = 0;  // No lower lane has a message in memory.
};

// Messages in order, in memory or on disk.
//
// Every chunk that starts below `loaded_until_` is in memory, and only those are delivered from.
// Later chunks may be in memory or not. Where a chunk is in both places, memory is right.
// lane.cpp moves messages in and out; lane_storage.cpp moves chunks to and from the store.
class Lane {
 public:
  Lane(ShelfState& shelf, LaneId id, Sequence start = 0);
  Lane(ShelfState& shelf, const LaneSummary& summary);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  LaneId id() const { return id_; }
  std::uint64_t ready() const { return ready_.count; }
  Sequence next() const { return next_; }
  // No message below this is ready.
  Sequence ready_from() const;
  // No ready message came before this.
  WallTime oldest_enqueued_at() const { return oldest_enqueued_at_; }

  Tally persistent() const { return persistent_; }
  // The first message that is ready or held. If it is on disk, the slot has only its time.
  std::optional<Slot> oldest() const;

  Place append(Slot&& fresh, Space space, CommitId visible_after);

  // The first ready message; no place if its chunk is on disk. Requires: ready() > 0.
  Place head();
  // The batch that must be committed before this message is delivered.
  CommitId clearance(Place place);
  // Makes a ready message held, and says whether it may have been delivered before.
  bool hold(Place place);
  // For a message that may have been delivered from another lane. Requires: clearance() came first.
  void count_as_delivered(Place place) { mark_.deliver(place.sequence()); }
  // Makes a held message ready again, in its old place.
  void restore(Place place);
  // Ends a ready or a held message.
  void settle(Place place);
  // Ends every ready message.
  void purge();
  // Ends every message, and removes the lane from the store.
  void erase();
  bool is_empty() const { return ready_.count == 0 && held_ == 0; }
  // Numbers its further messages beyond all of `ended`, and stores that if the other is stored.
  void outlast(const Lane& ended);
  // Records exactly what has been delivered, since no delivery is coming soon.
  void record_deliveries();

  bool has_evictable() const { return !filled_.empty(); }
  // Frees the chunk that is needed last, and returns how many bytes that had to write.
  std::size_t evict();
  std::size_t evict(Chunk& chunk);
  // For the delayed lane: puts the messages that came since the last call in order of their times.
  // Each chunk then falls due over a short while, and need be read only once.
  void sort_newest();

  Sequence first_unloaded() const { return loaded_until_; }
  bool should_read_ahead(Place delivered) const {
    return delivered.sequence() >= read_ahead_from_ && absent_ > 0;
  }
  // Moves `from` on to where the next chunk starts, or may, and gives that chunk if it is in
  // memory.
  Chunk* chunk_from(Sequence& from);
  // What one read from `from` may cover.
  SequenceRange range_from(Sequence from) const;
  // Starts to note what would make a page stale. Returns the batch that the read must see.
  CommitId begin_read();
  // These two return false, and leave the read under way, if a chunk contradicts the summary.
  bool accept(LoadedChunk&& loaded);
  bool accept_range(SequenceRange covered, std::vector<LoadedChunk>&& chunks);
  void end_read() { read_.reset(); }

 private:
  static constexpr Sequence all_loaded = std::numeric_limits<Sequence>::max();

  struct ReadUnderWay {
    Sequence loaded_until;
    std::set<Sequence> released;  // Chunks that have left memory since it began.
  };

  Journal& journal() { return shelf_.context.journal; }
  ChunkKey key_of(const Chunk& chunk) const { return {shelf_.queue, id_, chunk.first}; }
  Sequence first_sequence() const;

  Chunk& chunk_with_room(const amqp::Message& message, Space space, WallTime expires_at);
  void make_ready(Chunk& chunk, std::uint32_t index);
  void leave_ready(Chunk& chunk, const Slot& slot);
  void charge(Chunk& chunk, const Slot& slot);
  void refund(Chunk& chunk, std::size_t bytes);
  void forget_messages(Chunk& chunk);
  void changed(Chunk& chunk);
  void summary_changed();

  void write_changes();
  void write(Chunk& chunk);
  void write_state(Chunk& chunk);
  void write_summary();
  void remove(Chunk& chunk);
  void unload(Chunk& chunk);
  void drop_from(Sequence from);
  void recount();
  void add_hole(SequenceRange hole);
  bool is_in_hole(Sequence first) const;
  bool has_counted(const LoadedChunk& loaded) const;
  void adopt(LoadedChunk&& loaded);
  Sequence past_holes(Sequence sequence) const;
  void set_loaded_until(Sequence sequence);
  void give_up_on_absent();

  ShelfState& shelf_;
  LaneId id_;
  Sequence next_ = 0;
  Tally ready_;
  Tally persistent_;  // Ready or held.
  std::uint64_t held_ = 0;
  Sequence held_until_ = 0;  // Nothing from here on is held.
  WallTime oldest_enqueued_at_;
  DeliveryMark mark_;

  std::map<Sequence, Chunk> chunks_;
  SortedSet<Chunk, &Chunk::ready_link, &Chunk::first> with_ready_;
  SortedSet<Chunk, &Chunk::filled_link, &Chunk::first> filled_;  // With a message in memory.
  Chunk* open_ = nullptr;                                        // Not written, and not full.
  std::size_t open_bytes_ = 0;
  Sequence sorted_until_ = 0;  // In the delayed lane. No chunk from here on is stored.

  List<Chunk, &Chunk::changed_link> changed_;
  Task writer_{[this] { write_changes(); }};
  bool summary_is_stale_ = false;
  bool has_summary_ = false;
  bool has_spilled_ = false;
  bool has_durable_deadlines_ = false;

  std::uint64_t absent_ = 0;  // Messages whose chunks are on disk only. All are ready.
  WallTime absent_since_;     // None of those came before this.
  Sequence loaded_until_ = all_loaded;
  Sequence read_ahead_from_ = all_loaded;
  std::vector<SequenceRange> holes_;  // In order.
  SequenceRange last_read_;           // Every chunk that starts in it is in memory.
  CommitId readable_after_{};         // From then on, the store is right about absent chunks.
  std::optional<ReadUnderWay> read_;
};

}  // namespace routing
