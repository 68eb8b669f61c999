#include "server/cluster/protocol/quorum.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace server::cluster {
namespace {

using namespace std::chrono_literals;

// A follower that has not answered for this long is late, and is dropped if a majority remains.
constexpr auto longest_answer = 2s;
constexpr std::size_t slowest_bytes_per_ms = 10'000;
// For a running member to find a new leader.
constexpr auto time_to_connect = 1s;
constexpr auto quick_catch_up = 500ms;
// For etcd to drop a late follower, before clients are sent away.
constexpr auto patience = 3s;

}  // namespace

Quorum::Quorum(const View& view, EntryNumber last, Time now)
    : charter_(view.charter.value()),
      members_(charter_.members),
      started_at_(now),
      last_(last),
      demanded_at_(now) {
  note_present(view.present);
  for (const MemberId& id : charter_.in_sync) {
    if (id == charter_.leader) continue;
    followers_[id] = {.heard_at = present_.contains(id) ? now + time_to_connect : now,
                      .caught_up_at = now};
  }
}

void Quorum::note_present(const std::vector<Presence>& present) {
  present_.clear();
  for (const Presence& one : present) present_[one.member.id] = one.member;
}

Quorum::Standing Quorum::standing_of(const MemberId& member, Time now) const {
  if (member == charter_.leader) return {true, last_};
  const auto found = followers_.find(member);
  if (found == followers_.end()) return {.behind_for = now - started_at_};
  const Follower& follower = found->second;
  return {follower.is_connected, follower.ack.synced,
          follower.ack.synced >= last_ ? Clock::duration{} : now - follower.caught_up_at,
          follower.ack.round > 0 && follower.is_connected ? std::optional{follower.ack.disk_free}
                                                          : std::nullopt};
}

std::optional<std::string> Quorum::admit(const Member& member, Time now) {
  const auto is_running = [&](const Member& one) {
    const auto found = followers_.find(one.id);
    return one.id == charter_.leader || present_.contains(one.id) ||
           (found != followers_.end() && found->second.is_connected &&
            now < found->second.heard_at + longest_answer);
  };
  if (member.id == charter_.leader) return "this data directory is a copy of the leader's";
  // Or a copy could answer for commits that the original lacks.
  const auto known = std::ranges::find(members_, member.id, &Member::id);
  const auto shown = present_.find(member.id);
  if (known != members_.end() && *known != member &&
      (shown == present_.end() || shown->second != member)) {
    return fmt::format(
        "this data directory is that of the node '{}', or a copy, and etcd does not show that it "
        "has moved",
        known->name);
  }
  std::vector<Member> members = members_;
  std::erase_if(members, [&](const Member& one) {
    return one.id == member.id || (one.name == member.name && !is_running(one));
  });
  if (std::ranges::find(members, member.name, &Member::name) != members.end()) {
    return fmt::format("a running member has the name '{}' already", member.name);
  }
  if (members.size() >= charter_.terms.size) {
    const auto dead = std::ranges::find_if_not(members, is_running);
    if (dead == members.end()) {
      return fmt::format("the cluster has its {} members, and all are running", members.size());
    }
    members.erase(dead);
  }
  members.push_back(member);
  std::ranges::sort(members, {}, &Member::name);
  members_ = std::move(members);

  const auto [entry, is_new] = followers_.try_emplace(member.id);
  entry->second = {.is_connected = true,
                   .heard_at = now,
                   .caught_up_at = is_new ? started_at_ : entry->second.caught_up_at,
                   .goal = last_,
                   .goal_set_at = now};
  return std::nullopt;
}

void Quorum::note_gone(const MemberId& member, Time now) {
  Follower& follower = followers_.at(member);
  follower.heard_at = std::min(now, late_from(follower));
  follower.is_connected = follower.is_joining = false;
}

void Quorum::note_ack(const MemberId& member, const Ack& ack, Time now) {
  Follower& follower = followers_.at(member);
  follower.ack = ack;
  follower.heard_at = now;
  if (ack.synced >= last_) follower.caught_up_at = now;
  if (follower.is_joining || ack.synced < follower.goal) return;
  follower.caught_up_at = std::max(follower.caught_up_at, follower.goal_set_at);
  follower.is_joining = now < follower.goal_set_at + quick_catch_up || ack.synced >= last_;
  follower.goal = last_;
  follower.goal_set_at = now;
}

void Quorum::demand(EntryNumber last, std::size_t bytes, Time now) {
  for (auto& [id, follower] : followers_) {
    if (follower.ack.synced >= last_) follower.caught_up_at = now;
  }
  last_ = last;
  ++round_;
  demanded_at_ = now;
  allowance_ = 1ms * (bytes / slowest_bytes_per_ms);
}

bool Quorum::is_awaited(const MemberId& member) const {
  return charter_.in_sync.contains(member) || (proposal_ && proposal_->in_sync.contains(member)) ||
         followers_.at(member).is_joining;
}

bool Quorum::is_met() const {
  return charter_.in_sync.size() >= charter_.terms.majority() &&
         std::ranges::all_of(followers_, [this](const auto& entry) {
           return !is_awaited(entry.first) || has_answered(entry.second);
         });
}

Time Quorum::late_from(const Follower& follower) const {
  if (!follower.is_connected) return follower.heard_at;
  // The first round of an epoch may have a long log to cover, and a joiner has a little.
  const bool must_keep_up = round_ > 1 && !has_answered(follower);
  const Time since = must_keep_up ? std::max(demanded_at_, follower.goal_set_at) : Time::max();
  return std::min(follower.heard_at, since) + longest_answer + allowance_;
}

void Quorum::release_late_joiners(Time now) {
  for (auto& [id, follower] : followers_) {
    if (now >= late_from(follower) && std::exchange(follower.is_joining, false)) {
      follower.goal_set_at = {};
    }
  }
}

Charter Quorum::wanted(Time now) const {
  Charter wanted = charter_;
  wanted.members = members_;
  wanted.in_sync = {charter_.leader};
  for (const auto& [id, follower] : followers_) {
    const bool has_all = charter_.in_sync.contains(id) || is_ready_to_join(id);
    if (has_all && now < late_from(follower) && wanted.find(id) != nullptr)
      wanted.in_sync.insert(id);
  }
  if (wanted.in_sync.size() < charter_.terms.majority()) wanted.in_sync = charter_.in_sync;
  return wanted;
}

const std::optional<Charter>& Quorum::proposal(Time now) {
  if (Charter better = wanted(now); !proposal_ && better != charter_) proposal_ = std::move(better);
  return proposal_;
}

void Quorum::accept() { charter_ = std::exchange(proposal_, std::nullopt).value(); }

std::size_t Quorum::count_alive(Time since) const {
  return 1 + std::ranges::count_if(followers_, [&](const auto& entry) {
           const Follower& follower = entry.second;
           return follower.heard_at + (follower.is_connected ? longest_answer + allowance_ : 0s) >
                  since;
         });
}

std::optional<std::string> Quorum::outage(Time now) const {
  const bool is_stuck = std::ranges::any_of(followers_, [&](const auto& entry) {
    return is_awaited(entry.first) && now >= late_from(entry.second) + patience;
  });
  if (!is_stuck && charter_.in_sync.size() >= charter_.terms.majority()) return std::nullopt;
  if (const std::size_t alive = count_alive(now); alive < charter_.terms.majority()) {
    return fmt::format("the leader reaches only {} of {} members, which is no majority", alive,
                       charter_.terms.size);
  }
  return proposal_ || wanted(now).in_sync != charter_.in_sync
             ? "a member has failed, and etcd cannot be reached to go on without it"
             : "the leader waits for a member to catch up, to have a majority in sync";
}

bool Quorum::should_resign(Time now) const {
  // Nobody else could be elected.
  if (charter_.in_sync.size() == 1 || now < started_at_ + patience) return false;
  return count_alive(now - patience) < charter_.terms.majority();
}

}  // namespace server::cluster
