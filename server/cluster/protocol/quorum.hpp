#pragma once

#include <map>

#include "server/cluster/protocol/charter.hpp"
#include "server/cluster/protocol/messages.hpp"

namespace server::cluster {

// A leader's account of its followers: whom a commit waits for, and who should be in sync.
//
// It always waits for every member that etcd has, or may come to have, in the in-sync set. The next
// leader is one of those, and so has every commit. No clock has a part in that.
class Quorum {
 public:
  struct Standing {
    bool is_connected = false;
    EntryNumber acknowledged = 0;
    Clock::duration behind_for{};
    std::optional<std::uint64_t> disk_free;
  };

  // `view` has the charter that made this node the leader.
  Quorum(const View& view, EntryNumber last, Time now);

  const Charter& charter() const { return charter_; }
  Standing standing_of(const MemberId& member, Time now) const;
  void note_present(const std::vector<Presence>& present);

  // Gives the reason if there is no place for it.
  std::optional<std::string> admit(const Member& member, Time now);
  void note_gone(const MemberId& member, Time now);
  void note_ack(const MemberId& member, const Ack& ack, Time now);
  // It is awaited, and has all that was committed before that.
  bool is_ready_to_join(const MemberId& member) const {
    const Follower& follower = followers_.at(member);
    return follower.is_joining && follower.ack.synced >= follower.goal;
  }

  // Starts a round, for a log that now ends at `last` and has grown by `bytes`.
  void demand(EntryNumber last, std::size_t bytes, Time now);
  Round round() const { return round_; }
  // True once all who are awaited have answered this round, with the whole log synced.
  bool is_met() const;

  // Stops waiting for those who are late and that etcd knows nothing of.
  void release_late_joiners(Time now);
  // What etcd should hold instead. It stays the same until accept(), since an attempt that seemed
  // to fail may yet take effect.
  const std::optional<Charter>& proposal(Time now);
  void accept();

  // Why commits have been stuck for too long to keep clients waiting, if they have.
  std::optional<std::string> outage(Time now) const;
  // True if another member might do better.
  bool should_resign(Time now) const;

 private:
  struct Follower {
    bool is_connected = false;
    Time heard_at;  // Or when it went.
    Ack ack;
    Time caught_up_at;
    // A joiner chases the end of the log until it gets there quickly. From then on it is awaited,
    // and it may be added once it has all that came before.
    EntryNumber goal = 0;
    Time goal_set_at;
    bool is_joining = false;
  };

  Charter wanted(Time now) const;
  bool is_awaited(const MemberId& member) const;
  bool has_answered(const Follower& follower) const {
    return follower.ack.synced >= last_ && follower.ack.round >= round_;
  }
  Time late_from(const Follower& follower) const;
  std::size_t count_alive(Time since) const;

  Charter charter_;
  std::optional<Charter> proposal_;
  std::vector<Member> members_;
  std::map<MemberId, Member> present_;
  std::map<MemberId, Follower> followers_;
  Time started_at_;
  EntryNumber last_;
  Round round_ = 1;
  Time demanded_at_;
  Clock::duration allowance_{};  // For the size of the last entry.
};

}  // namespace server::cluster
