// How the ledger accounts for every job, given what the queues hold.

#include <numeric>

#include "tests/unit/simulation/jobs/ledger.hpp"

namespace tests::simulation::jobs {

using routing::MessageState;
using Purpose = routing::Walk::Purpose;

namespace {

// Where it is not known when the job came, and whether it was out since.
void forget_stay(Job& job, Tick ready_from, Tick now) {
  job.stay.unseen_until = now;
  job.stay.ready_from = ready_from;
  job.stay.ready_by = job.stay.first_out = not_yet;
  job.stay.may_have_been_out = true;
  job.stay.left_since = {};
}

}  // namespace

void Ledger::audit(const Listing& listing) {
  ++counts_.audits;
  ++tick_;
  for (const auto& [id, listed] : listing) see(at(id), listed.queue, *listed.message);
  for (JobId id = first_unaudited_; id < next_id(); ++id) {
    decide_intake(at(id), listing.contains(id));
  }
  if (errand) audit_errand(listing);
  for (const JobId id : std::set{active_}) {
    const auto listed = listing.find(id);
    listed == listing.end() ? audit_absent(at(id)) : audit_present(at(id), listed->second);
  }
  for (; first_unaudited_ < next_id(); ++first_unaudited_) {
    const Job& job = at(first_unaudited_);
    const auto alike = by_key_.find({job.home, job.key});
    if (alike != by_key_.end() && alike->second.front()->id <= job.id)
      check_key(job, alike->second);
  }
  errand.reset();
  has_stopped_since_audit_ = false;
}

// For being missing, other than that it was never taken or that an errand deleted it.
bool Ledger::has_excuse(const Job& job) const {
  if (job.has_ended || job.may_have_ended) return true;
  const auto may_drop = [&](const Plan& plan) {
    return (has_stopped_since_audit_ && !plan.stores(job.traits)) ||
           (!plan.dead_letters && (plan.ttl || plan.drops_head()));
  };
  if (may_be_redriven(job) &&
      std::ranges::any_of(plans_, [&](const auto& entry) { return may_drop(entry.second); })) {
    return true;
  }
  return may_drop(plan_of(job)) || (!plan_of(job).dead_letters && may_die(job));
}

void Ledger::decide_intake(Job& job, bool is_present) {
  expect(job.answered.tick != not_yet, "job {} has no answer", job.id);
  if (job.intake != Intake::open) return;
  if (job.last_seen != 0) {
    // A refused job can be a dead letter too.
    const bool is_in_doubt = !job.is_confirmed && !job.stay.is_first && job.home->refuses();
    job.intake = is_in_doubt ? Intake::unknown : Intake::taken;
  } else if (has_excuse(job)) {
    job.intake = Intake::unknown;
  } else if (!job.is_confirmed) {
    job.intake = Intake::undone;
  } else {
    expect(!job.key.empty(), "job {} was confirmed, and is lost", job.id);
    job.intake = Intake::duplicate;
    ++counts_.duplicates;
  }
  job.is_safe = job.is_safe || is_present;
}

void Ledger::audit_errand(const Listing& listing) {
  const routing::Walk& walk = *errand->walk;
  const bool redrives = walk.purpose == Purpose::redrive;
  std::uint64_t taken = 0;
  std::uint64_t in_doubt = 0;
  std::uint64_t in_place = 0;
  for (const auto& [id, before] : errand->candidates) {
    Job& job = at(id);
    const auto after = listing.find(id);
    if (after == listing.end()) {
      ++(has_excuse(job) && !errand->seen_moved.contains(id) ? in_doubt : taken);
    } else if (redrives && (after->second.queue != morgue ||
                            after->second.place.enqueued_at != before.place.enqueued_at)) {
      ++taken;
      forget_stay(job, errand->began, tick_);
    } else {
      in_place += after->second.queue == before.queue && after->second.place == before.place;
      if (errand->seen_moved.contains(id)) audit_undone_move(job);
    }
  }
  (redrives ? counts_.redriven : counts_.deleted) += taken;
  expect(taken <= walk.taken, "an errand took {} jobs, and counted {}", taken, walk.taken);
  // Where the morgue has more than one lane, a job that dies again can be moved again.
  const Plan& source = plans_.at(walk.queue);
  const bool may_repeat =
      redrives && !walk.chosen && (source.has_groups || source.max_priority || source.backoff);
  expect(may_repeat || taken + in_doubt >= errand->answered,
         "an errand answered for {} jobs, and took {}", errand->answered, taken + in_doubt);

  if (!walk.is_through || has_stopped_since_audit_) return;
  const std::uint64_t skipped = std::reduce(walk.skipped.begin(), walk.skipped.end()) -
                                walk.skipped[static_cast<std::size_t>(routing::Skip::gone)];
  expect(in_place <= skipped, "an errand left {} jobs, and skipped {}", in_place, skipped);
}

void Ledger::audit_undone_move(Job& job) const {
  const auto delivers_at_once = [&](const auto& entry) {
    return entry.second.ttl == Duration{} || !entry.second.stores(job.traits);
  };
  expect(has_stopped_since_audit_ && std::ranges::any_of(plans_, delivers_at_once),
         "job {} was delivered after its redrive, and is back in its place", job.id);
  forget_stay(job, 0, tick_);
}

void Ledger::audit_present(Job& job, const Listed& listed) {
  counts_.blocked += routing::shelf_of(listed.place.lane) == routing::Shelf::blocked;
  job.may_have_ended = job.stay.may_be_rejected = false;
  expect(!is_held(job) || listed.state == MessageState::unacknowledged,
         "job {} is out, and listed otherwise", job.id);
  if (listed.state == MessageState::delayed) {
    expect(job.stay.is_first && rig_.now() < job.answered.time + job.traits.delay,
           "job {} is delayed for too long", job.id);
    job.stay.ready_from = tick_;
    return;
  }
  job.stay.ready_by = std::min(job.stay.ready_by, tick_);
  const Duration ttl =
      std::min(plan_of(job).ttl.value_or(forever), routing::traits_of(*listed.message).ttl);
  expect(
      listed.state == MessageState::unacknowledged || rig_.now() - listed.place.enqueued_at <= ttl,
      "job {} has outlived its TTL", job.id);
}

void Ledger::audit_absent(Job& job) {
  expect(!is_held(job) || job.has_ended, "job {} is out, and not listed", job.id);
  expect(job.intake != Intake::taken || has_excuse(job) || is_candidate(job, Purpose::remove) ||
             (has_stopped_since_audit_ && !job.is_safe),
         "job {} is lost from {}", job.id, job.stay.queue);
  job.has_ended = true;
  active_.erase(job.id);
}

}  // namespace tests::simulation::jobs
