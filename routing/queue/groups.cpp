#include "routing/queue/groups.hpp"

namespace routing {
namespace {

constexpr std::size_t most_groups_under_way = 200'000;
constexpr std::size_t bytes_per_group = 256;
constexpr std::size_t bytes_per_lane = 1024;
// Every queue may use this much, however short memory is. More is claimed in such steps.
constexpr std::size_t memory_step = 128 * kib;

// Groups come and go all the time, and a lane that is kept need not be written anew.
std::size_t kept_spare_lanes(const Context& context) {
  return std::min<std::size_t>(32, context.memory.limit() / mib);
}

}  // namespace

Groups::Groups(Context& context, QueueId queue, Backlog& ready)
    : context_(context),
      queue_(queue),
      ready_(ready),
      blocked_(context, queue, Shelf::blocked),
      claim_(context.allowances().deliveries) {}

void Groups::recover(const GroupRecord& record) {
  Group& group = groups_.try_emplace(record.id, record.id).first->second;
  group.stored = record;
  group.rank = -record.priority;
  if (record.lane != 0 && !by_lane_.contains(record.lane)) give_lane(group, record.lane);
  group.has_durable_followers = group.lane != 0;
  if (record.leader && !is_leader(*record.leader)) set_leader(group, record.leader, Space::durable);
}

void Groups::finish_recovery() {
  // A repair may have lost the record. Such a lane is served as a group of its own.
  for (const auto& [lane_id, lane] : blocked_.lanes()) {
    if (lane.ready() == 0 || by_lane_.contains(lane_id)) continue;
    GroupId id = lane_id;
    while (groups_.contains(id)) ++id;
    give_lane(groups_.try_emplace(id, id).first->second, lane_id);
  }
  const LaneId highest =
      std::max(by_lane_.empty() ? LaneId{} : by_lane_.rbegin()->first,
               blocked_.lanes().empty() ? LaneId{} : blocked_.lanes().begin()->first);
  for (LaneId lane = highest; lane >= first_blocked_lane; --lane) {
    if (!by_lane_.contains(lane)) spare_lanes_.push_back(lane);
  }
  for (auto entry = groups_.begin(); entry != groups_.end();) review((entry++)->second);
  claim_.set(memory_to_claim());
}

void Groups::purge() {
  blocked_.purge();
  end_stalls();
  for (auto entry = groups_.begin(); entry != groups_.end();) {
    Group& group = (entry++)->second;
    if (!group.leader_is_held) set_leader(group, std::nullopt);
    review(group);
  }
}

void Groups::erase() {
  blocked_.erase();
  for (const auto& [id, group] : groups_) {
    if (group.stored) context_.journal.record(Space::durable, DeleteGroup{queue_, id});
  }
  by_leader_.clear();
  by_lane_.clear();
  groups_.clear();
  claim_.set(0);
}

std::uint8_t Groups::priority_for(GroupId id, std::uint8_t wanted) {
  if (!priorities_) priorities_.emplace(ready_);
  // A crash makes a leader an ordinary message of its lane again.
  if (const auto found = groups_.find(id); found != groups_.end()) {
    if (const auto& leader = found->second.leader; leader && is_first_try_lane(leader->lane)) {
      wanted = std::min(wanted, priority_of(leader->lane));
    }
  }
  return priorities_->limit(id, wanted);
}

Lane* Groups::free_lane_before(LaneId rival) {
  while (!free_.empty()) {
    Group& first = *free_.begin();
    if (ready_lane(static_cast<std::uint8_t>(-first.rank)) < rival) break;
    if (Lane& lane = blocked_.lanes().at(first.lane); lane.ready() > 0) return &lane;
    // Its messages were found to be missing from the store.
    review(first);
  }
  return nullptr;
}

Groups::Verdict Groups::judge(GroupId id) {
  const auto found = groups_.find(id);
  if (found == groups_.end() || (!found->second.leader && found->second.lane == 0)) {
    const bool has_room = by_leader_.size() < most_groups_under_way && claim(bytes_per_group);
    return has_room ? Verdict::deliver : Verdict::wait_at_limit;
  }
  const bool has_room =
      found->second.lane != 0 || (by_lane_.size() < blocked_lane_count && claim(bytes_per_lane));
  return has_room ? Verdict::block : Verdict::wait_at_limit;
}

std::size_t Groups::memory() const {
  return by_leader_.size() * bytes_per_group + by_lane_.size() * bytes_per_lane;
}

std::size_t Groups::memory_to_claim() const { return memory() - std::min(memory(), memory_step); }

// Like unacknowledged deliveries, this memory is freed only by clients.
bool Groups::claim(std::size_t more) {
  return memory() + more <= claim_.bytes() + memory_step || claim_.try_set_fairly(memory() + more);
}

bool Groups::is_untidy() const {
  return spare_lanes_.size() > retired_lanes_ + 2 * kept_spare_lanes(context_) ||
         claim_.bytes() > memory() + memory_step;
}

void Groups::tidy() {
  if (blocked_.is_reading() || !is_untidy()) return;
  while (retired_lanes_ + kept_spare_lanes(context_) < spare_lanes_.size()) {
    blocked_.retire(spare_lanes_[retired_lanes_++]);
  }
  claim_.set(std::min(claim_.bytes(), memory_to_claim()));
}

void Groups::block(GroupId id, std::uint8_t priority, Slot&& slot, Space space,
                   bool was_delivered) {
  Group& group = groups_.at(id);
  const bool is_first = group.lane == 0;
  if (is_first) give_lane(group, unused_lane());
  const Place place = blocked_.append(group.lane, std::move(slot), space, {});
  // A mark that is written with the lane's first chunk spares its delivery a wait for the disk.
  if (is_first || was_delivered) place.lane().clearance(place);
  if (was_delivered) place.lane().count_as_delivered(place);

  group.has_durable_followers = group.has_durable_followers || space == Space::durable;
  if (std::exchange(group.rank, -priority) != -priority) group.free_link.unlink();
  review(group);
}

bool Groups::end_stalls() {
  const bool had_stalls = !stalled_.empty();
  stalled_.clear();
  return had_stalls;
}

void Groups::note_held(Place place, std::optional<GroupId> id) {
  Group* const group = group_for(place.position(), id);
  if (group == nullptr) return;
  set_leader(*group, place.position(), place.chunk->space);
  group->leader_is_held = true;
  review(*group);
}

void Groups::note_restored(Position position) {
  end_stalls();
  const auto found = by_leader_.find(position);
  if (found == by_leader_.end()) return;
  Group& group = *found->second;
  group.leader_is_held = false;
  // It is the head of its group's lane again.
  if (position.lane == group.lane) set_leader(group, std::nullopt);
  review(group);
}

void Groups::note_moved(Position from, Position to, Space space, std::optional<GroupId> id) {
  Group* const group = group_for(from, id);
  if (group == nullptr) return;
  set_leader(*group, to, space);
  review(*group);
}

void Groups::note_gone(Position position) {
  Group* const group = group_at(position);
  if (group == nullptr) return;
  if (group->leader == position) set_leader(*group, std::nullopt);
  review(*group);
}

// The group that this message leads, or in whose lane it is.
Groups::Group* Groups::group_at(Position position) {
  if (const auto led = by_leader_.find(position); led != by_leader_.end()) return led->second;
  const auto owner = by_lane_.find(position.lane);
  return owner == by_lane_.end() ? nullptr : owner->second;
}

// The group that this message leads or may now lead. One that was out before the queue had groups
// may find another leading.
Groups::Group* Groups::group_for(Position position, std::optional<GroupId> id) {
  Group* group = group_at(position);
  if (group == nullptr && id) group = &groups_.try_emplace(*id, *id).first->second;
  return group != nullptr && group->leader.value_or(position) == position ? group : nullptr;
}

void Groups::set_leader(Group& group, std::optional<Position> position, Space space) {
  if (group.leader) by_leader_.erase(*group.leader);
  if (position) by_leader_.emplace(*position, &group);
  group.leader = position;
  group.leader_is_held = false;
  group.leader_is_durable = space == Space::durable;
}

void Groups::give_lane(Group& group, LaneId lane) {
  group.lane = lane;
  by_lane_.emplace(lane, &group);
}

LaneId Groups::unused_lane() {
  if (spare_lanes_.empty()) return static_cast<LaneId>(first_blocked_lane + by_lane_.size());
  const LaneId lane = spare_lanes_.back();
  spare_lanes_.pop_back();
  retired_lanes_ = std::min(retired_lanes_, spare_lanes_.size());
  return lane;
}

// Brings all else in line with a group's leader and its lane's length. It may destroy the group.
void Groups::review(Group& group) {
  const bool has_followers = group.lane != 0 && blocked_.ready_in(group.lane) > 0;
  const bool holds_leader = group.leader && group.leader->lane == group.lane;
  if (group.lane != 0 && !has_followers && !holds_leader) {
    by_lane_.erase(group.lane);
    spare_lanes_.push_back(std::exchange(group.lane, 0));
    group.has_durable_followers = false;
  }
  if (group.leader || !has_followers) {
    group.free_link.unlink();
  } else if (!group.free_link.is_linked()) {
    free_.insert(group);
  }

  if (record_of(group) != group.stored) {
    if (!group.changed_link.is_linked()) changed_.push_back(group);
    context_.journal.record_later(Space::durable, writer_);
  } else if (!group.leader && group.lane == 0) {
    groups_.erase(GroupId{group.id});
  }
}

// What a restart could not tell from the order of the queue's own lanes; empty if nothing.
std::optional<GroupRecord> Groups::record_of(const Group& group) const {
  GroupRecord record{queue_, group.id};
  if (group.has_durable_followers) {
    record.lane = group.lane;
    record.priority = static_cast<std::uint8_t>(-group.rank);
  }
  if (group.leader && group.leader_is_durable && group.leader->lane != group.lane &&
      (record.lane != 0 || !is_first_try_lane(group.leader->lane))) {
    record.leader = group.leader;
  }
  return record.lane != 0 || record.leader ? std::optional{record} : std::nullopt;
}

void Groups::write_changes() {
  while (!changed_.empty()) {
    Group& group = changed_.front();
    changed_.pop_front();
    const std::optional<GroupRecord> record = record_of(group);
    if (record != group.stored) {
      context_.journal.record(Space::durable, record ? Change{PutGroup{*record}}
                                                     : Change{DeleteGroup{queue_, group.id}});
    }
    group.stored = record;
    if (!group.leader && group.lane == 0) groups_.erase(GroupId{group.id});
  }
}

}  // namespace routing
