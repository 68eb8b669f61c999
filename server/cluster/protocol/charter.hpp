#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/replica/position.hpp"

// What the members of a cluster keep in etcd. Nothing in this folder has a thread, a socket or a
// clock, so that the simulation runs it as it is.
namespace server::cluster {

using storage::EntryNumber;
using storage::Epoch;
using storage::LogPosition;
using MemberId = std::string;
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

struct Member {
  MemberId id;
  std::string name;
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const Member&) const = default;
};

// What all members must have been started with.
struct Terms {
  std::size_t majority() const { return size / 2 + 1; }
  bool operator==(const Terms&) const = default;

  std::size_t size = 0;
  std::string secret_check;  // A slow hash of the secret.
};

// One key, which changes only by compare-and-swap.
struct Charter {
  const Member* find(const MemberId& member) const {
    for (const Member& one : members) {
      if (one.id == member) return &one;
    }
    return nullptr;
  }
  bool operator==(const Charter&) const = default;

  std::string id;
  Terms terms;
  Epoch epoch = 0;
  MemberId leader;  // Of that epoch, though it may be gone.
  std::vector<Member> members;
  std::set<MemberId> in_sync;  // Each has every committed entry.
};

// A running member's own key, which goes with its lease.
struct Presence {
  bool operator==(const Presence&) const = default;

  Member member;
  Terms terms;
  std::string cluster;  // As in its identity.
  Epoch epoch = 0;
  bool has_data = false;
  // Given only while there is no charter, by a member that then follows nobody.
  std::optional<LogPosition> last;
  bool has_definitions = false;  // To import into a new cluster.
};

// All of that at one moment.
struct View {
  const Presence* find(const MemberId& member) const {
    for (const Presence& one : present) {
      if (one.member.id == member) return &one;
    }
    return nullptr;
  }

  std::optional<Charter> charter;
  std::int64_t revision = 0;      // Of the charter; 0 if there is none.
  std::int64_t leader_lease = 0;  // Of the leader key; 0 if there is none.
  std::vector<Presence> present;
};

}  // namespace server::cluster
