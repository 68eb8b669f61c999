#pragma once

#include <span>

#include "routing/management/walk.hpp"
#include "tests/unit/simulation/jobs/plan.hpp"

namespace tests::simulation::jobs {

using JobId = std::uint64_t;
// Numbers what clients do and see, since the clock stands still between many steps.
using Tick = std::uint64_t;
inline constexpr Tick not_yet = UINT64_MAX;

struct Moment {
  Tick tick = not_yet;
  routing::WallTime time = routing::never;
};

// What became of a publish.
enum class Intake : std::uint8_t {
  open,
  taken,
  unknown,    // It may have come and gone unseen.
  duplicate,  // It was confirmed, and is missing with no other excuse.
  refused,
  undone,  // By a rollback, a failed commit or a crash.
};

// What is known of a job's time in one queue.
struct Stay {
  std::string queue;
  Tick ready_from = 0;  // It became ready between these two.
  Tick ready_by = not_yet;
  Tick first_out = not_yet;
  Tick last_out = not_yet;
  Tick unseen_until = 0;           // Before this it may have had its turn, which a crash undid.
  routing::SteadyTime held_until;  // Before this, a consumer surely has it.
  bool is_first = false;
  bool may_have_been_out = false;  // Though `first_out` does not say so.
  bool may_be_rejected = false;
  std::string_view left_since;  // If it must not be seen there again, why.
};

// One publish, and all that clients can know of its message.
struct Job {
  JobId id = 0;
  routing::Traits traits;
  std::string group;
  std::string key;
  routing::ConnectionId publisher{};

  const Plan* home = nullptr;
  std::size_t life_of_host = 0;
  Moment sent;
  Moment answered;  // The host dealt with it between these two.
  Intake intake = Intake::open;
  bool is_confirmed = false;
  bool is_safe = false;  // Its publish is committed.

  Stay stay;
  Tick last_seen = 0;  // 0 if never.
  bool may_have_ended = false;
  bool has_ended = false;
  bool end_is_safe = false;
};

struct Listed : routing::FoundMessage {
  std::string queue;
};
using Listing = std::map<JobId, Listed>;

inline JobId id_of(const amqp::Message& message) { return amqp::Reader{message.body()}.u64(); }

// Throws unless deduplication explains the intake of `job`. `alike` are all the publishes with its
// key to its queue.
void check_key(const Job& job, std::span<const Job* const> alike);

}  // namespace tests::simulation::jobs
