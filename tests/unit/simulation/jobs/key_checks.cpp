#include <algorithm>

#include "tests/unit/expect.hpp"
#include "tests/unit/simulation/jobs/job.hpp"

namespace tests::simulation::jobs {
namespace {

// Only a stored message can stand in for a stored one.
bool can_stand_in(const Job& first, const Job& later) {
  return first.home->stores(first.traits) || !later.home->stores(later.traits);
}

bool may_be_original_of(const Job& first, const Job& later) {
  const bool may_be_earlier = first.publisher == later.publisher
                                  ? first.id < later.id
                                  : first.sent.tick < later.answered.tick;
  return (first.intake == Intake::taken || first.intake == Intake::unknown) && may_be_earlier &&
         can_stand_in(first, later) &&
         later.sent.time - first.answered.time < *first.home->cache_ttl &&
         (first.life_of_host == later.life_of_host || first.home->stores(first.traits));
}

bool is_surely_remembered(const Job& first, const Job& later) {
  const Duration furthest_apart =
      std::max(later.answered.time - first.sent.time, first.answered.time - later.sent.time);
  // Of two publishers, either may have come first.
  const bool is_earlier =
      first.publisher == later.publisher || first.answered.tick < later.sent.tick;
  return can_stand_in(first, later) && (is_earlier || can_stand_in(later, first)) &&
         first.intake == Intake::taken && furthest_apart < *first.home->cache_ttl &&
         (first.life_of_host == later.life_of_host ||
          (first.home->stores(first.traits) && first.is_safe));
}

}  // namespace

void check_key(const Job& job, std::span<const Job* const> alike) {
  const auto is_original = [&](const Job* other) { return may_be_original_of(*other, job); };
  expect(job.intake != Intake::duplicate || std::ranges::any_of(alike, is_original),
         "job {} was confirmed and dropped, but its key '{}' has no original", job.id, job.key);

  for (const Job* const other : alike) {
    if (other->id >= job.id || !is_surely_remembered(*other, job)) continue;
    expect(job.intake != Intake::taken, "jobs {} and {} were both taken with the key '{}'",
           other->id, job.id, job.key);
    expect(job.intake != Intake::refused || other->answered.tick > job.sent.tick,
           "job {} was refused, though it is a duplicate of {}", job.id, other->id);
  }
}

}  // namespace tests::simulation::jobs
