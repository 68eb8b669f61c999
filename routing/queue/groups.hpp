#pragma once

#include <map>
#include <set>
#include <vector>

#include "routing/message_ids.hpp"
#include "routing/queue/backlog.hpp"
#include "routing/queue/group_priorities.hpp"

namespace routing {

// Which of a queue's message groups are under way, and what waits behind them.
//
// A group is known here only from the delivery of one of its messages, its *leader*, until nothing
// of it is out or blocked. A message that comes up in the queue's own lanes meanwhile is *blocked*:
// it moves to a lane of its group, from which the next leader is then taken.
class Groups {
 public:
  enum class Verdict : std::uint8_t { deliver, block, wait_at_limit };

  // `line` is the queue's ready shelf.
  Groups(Context& context, QueueId queue, Backlog& ready);

  Backlog& blocked() { return blocked_; }
  const Backlog& blocked() const { return blocked_; }

  // After the lanes, and followed by finish_recovery().
  void recover(const GroupRecord& record);
  void finish_recovery();
  // These two follow the same on the queue's other shelves.
  void purge();
  void erase();

  // The priority for a new message, which must not pass the earlier ones of its group.
  std::uint8_t priority_for(GroupId id, std::uint8_t wanted);
  void note_placed(GroupId id, Position position) { priorities_->note(id, position); }
  void forget_priorities() { priorities_.reset(); }

  bool has_free_lane() const { return !free_.empty(); }
  // The lane of a group that has no leader, if it goes before the ready lane `rival`.
  Lane* free_lane_before(LaneId rival);
  bool is_leader(Position position) const { return by_leader_.contains(position); }
  // For a message that comes up in the line, and is no leader.
  Verdict judge(GroupId id);
  void block(GroupId id, std::uint8_t priority, Slot&& slot, Space space, bool was_delivered);

  // A lane of the line is *stalled* while its first message waits at a limit. That is noted, or
  // with little memory the first messages of two lanes would evict each other for ever.
  bool is_stalled(LaneId lane) const { return stalled_.contains(lane); }
  void stall(LaneId lane) { stalled_.insert(lane); }
  // For when a message has left or come back. True if a lane was stalled.
  bool end_stalls();

  // `id` is empty for a message without a group, and in a queue that no longer has groups.
  void note_held(Place place, std::optional<GroupId> id);
  void note_restored(Position position);
  void note_moved(Position from, Position to, Space space, std::optional<GroupId> id);
  // After the message has been settled.
  void note_gone(Position position);

  // Whether tidy() would give back memory.
  bool is_untidy() const;
  // Requires: no Place on the blocked shelf is in use, but those of held messages.
  void tidy();

 private:
  struct Group {
    explicit Group(GroupId name) : id(name) {}

    GroupId id;
    std::optional<Position> leader;
    std::optional<GroupRecord> stored;
    LaneId lane = 0;  // 0 while it has none.
    int rank = 0;     // Lower for a higher priority.
    bool leader_is_held = false;
    bool leader_is_durable = false;
    bool has_durable_followers = false;
    SetLink free_link;
    ListLink changed_link;
  };

  std::size_t memory() const;
  std::size_t memory_to_claim() const;
  bool claim(std::size_t more);
  Group* group_at(Position position);
  Group* group_for(Position position, std::optional<GroupId> id);
  void set_leader(Group& group, std::optional<Position> position, Space space = Space::spill);
  void give_lane(Group& group, LaneId lane);
  LaneId unused_lane();
  void review(Group& group);
  std::optional<GroupRecord> record_of(const Group& group) const;
  void write_changes();

  Context& context_;
  QueueId queue_;
  Backlog& ready_;
  Backlog blocked_;
  std::optional<GroupPriorities> priorities_;

  std::map<GroupId, Group> groups_;
  std::map<Position, Group*> by_leader_;
  std::map<LaneId, Group*> by_lane_;
  std::vector<LaneId> spare_lanes_;  // With those in by_lane_, the lowest ids there are.
  std::size_t retired_lanes_ = 0;    // The first so many of the spare ones are only ids.
  Allowance::Claim claim_;
  std::set<LaneId> stalled_;
  SortedSet<Group, &Group::free_link, &Group::rank> free_;
  List<Group, &Group::changed_link> changed_;
  Task writer_{[this] { write_changes(); }};
};

}  // namespace routing
