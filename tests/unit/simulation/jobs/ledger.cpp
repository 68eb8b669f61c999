#include "tests/unit/simulation/jobs/ledger.hpp"

#include "routing/dead_letter.hpp"

namespace tests::simulation::jobs {
namespace {

using routing::Outcome;

bool enters_at_once(const Job& job) { return job.stay.is_first && job.traits.delay == Duration{}; }

// Requires: both are of one group, in one queue.
bool precedes(const Job& first, const Job& second) {
  const Tick out = first.stay.first_out;
  return first.stay.ready_by <= second.stay.ready_from ||
         (second.stay.unseen_until < out && out < second.stay.first_out) ||
         (enters_at_once(first) && enters_at_once(second) && first.publisher == second.publisher &&
          first.id < second.id);
}

}  // namespace

void Ledger::published(Job job, const std::string& queue) {
  ++counts_.jobs;
  job.home = &plans_.at(queue);
  job.life_of_host = life_of_host_;
  job.sent = now();
  job.stay = {.queue = queue, .ready_from = tick_, .is_first = true};
  if (!job.home->cache_ttl) job.key.clear();
  const Job& added = jobs_.emplace_back(std::move(job));
  active_.insert(added.id);
  if (!added.key.empty()) by_key_[{added.home, added.key}].push_back(&added);
}

void Ledger::confirmed(JobId id) {
  Job& job = at(id);
  job.answered = now();
  job.is_confirmed = job.is_safe = true;
  if (enters_at_once(job)) job.stay.ready_by = std::min(job.stay.ready_by, tick_);
}

void Ledger::turned_down(JobId id, Intake intake) {
  Job& job = at(id);
  job.answered = now();
  job.intake = intake;
  expect(job.home->refuses() || intake == Intake::undone, "job {} is refused for no reason", id);
  expect(!job.stay.is_first || job.last_seen == 0, "job {} is refused, but was delivered", id);
  if (intake == Intake::undone) end(job, /*is_safe=*/true);
  if (job.stay.is_first) job.stay.left_since = "it was refused";
}

bool Ledger::may_die(const Job& job) const {
  const Plan& plan = plan_of(job);
  const bool has_own_ttl = job.stay.is_first && job.traits.ttl != forever;
  return job.stay.may_be_rejected || has_own_ttl || plan.ttl || plan.max_length ||
         (plan.delivery_limit && job.stay.last_out != not_yet);
}

void Ledger::see(Job& job, const std::string& queue, const amqp::Message& message) {
  expect(active_.contains(job.id) && !job.has_ended, "job {} is back in {}", job.id, queue);
  expect(routing::queue_of_last_death(message).has_value() == (queue == morgue),
         "job {} has the wrong x-death for {}", job.id, queue);
  if (queue != job.stay.queue) move(job, queue);
  expect(job.stay.left_since.empty() || may_be_redriven(job), "job {} is in {}, though {}", job.id,
         queue, job.stay.left_since);
  job.last_seen = tick_;
}

void Ledger::move(Job& job, const std::string& queue) {
  expect(!is_held(job), "job {} has left {} while a consumer held it", job.id, job.stay.queue);
  if (may_be_redriven(job)) {
    const amqp::Message& dead = *errand->candidates.at(job.id).message;
    const std::string origin{*routing::queue_of_last_death(dead)};
    expect(queue == morgue || queue == errand->walk->target.value_or(origin),
           "job {} is redriven to {}", job.id, queue);
    errand->seen_moved.insert(job.id);
  } else {
    expect(queue == morgue && plan_of(job).dead_letters && may_die(job),
           "job {} has moved from {} to {}", job.id, job.stay.queue, queue);
  }
  job.stay = {.queue = queue, .ready_from = std::max(job.last_seen, job.sent.tick)};
}

Hold Ledger::delivered(const std::string& queue, const amqp::Message& message, bool redelivered,
                       bool no_ack) {
  ++counts_.deliveries;
  ++tick_;
  Job& job = at(id_of(message));
  see(job, queue, message);
  Stay& stay = job.stay;
  const Plan& plan = plan_of(job);
  expect(!is_held(job), "job {} is out twice", job.id);
  expect(!stay.is_first || rig_.now() >= job.sent.time + job.traits.delay, "job {} is early",
         job.id);
  // A redrive that is under way may have begun a new stay unseen.
  if (!may_be_redriven(job)) {
    const bool was_out = stay.first_out != not_yet;
    const bool is_exact =
        life_of_host_ == 0 && !stay.may_have_been_out && !plan.has_groups_by_policy;
    expect(redelivered == was_out || (redelivered && !is_exact), "job {} has redelivered = {}",
           job.id, redelivered);
  }
  stay.first_out = std::min(stay.first_out, tick_);
  stay.ready_by = std::min(stay.ready_by, tick_);
  stay.last_out = tick_;
  if (plan.has_groups && !job.group.empty()) check_group(job);

  const bool is_fleeting = plan.ttl == Duration{} || job.traits.ttl == Duration{};
  if (stay.is_first && plan.cache_ttl && !is_fleeting) job.is_safe = true;
  if (no_ack) {
    end(job, /*is_safe=*/false);
  } else {
    stay.held_until = plan.visibility_timeout ? rig_.steady_now() + *plan.visibility_timeout
                                              : routing::SteadyTime::max();
  }
  return {job.id, tick_};
}

// An earlier job may have died unseen, so it is wrong only if that one turns up again.
void Ledger::check_group(const Job& job) {
  for (const JobId id : active_) {
    Job& other = at(id);
    if (id == job.id || other.group != job.group || other.stay.queue != job.stay.queue) continue;
    expect(!is_held(other), "jobs {} and {} of one group are both out", id, job.id);
    if (may_be_redriven(other) || may_be_redriven(job) || !precedes(other, job)) continue;
    other.stay.left_since = "a later one of its group was delivered";
  }
}

bool Ledger::loosen(Hold hold) {
  Job& job = at(hold.job);
  const bool was_held = job.stay.last_out == hold.since && is_held(job);
  if (was_held) job.stay.held_until = {};
  return was_held;
}

void Ledger::may_settle(Hold hold, Outcome outcome) {
  Job& job = at(hold.job);
  if (job.stay.last_out != hold.since) return;
  if (outcome == Outcome::ack) job.may_have_ended = true;
  if (outcome == Outcome::reject) job.stay.may_be_rejected = true;
}

void Ledger::settled(Hold hold, Outcome outcome, bool is_committed) {
  Job& job = at(hold.job);
  if (job.stay.last_out != hold.since) return;
  if (outcome == Outcome::ack) end(job, is_committed);
  if (outcome == Outcome::reject) job.stay.left_since = "it was rejected";
}

void Ledger::end(Job& job, bool is_safe) {
  job.has_ended = true;
  job.end_is_safe = is_safe;
}

void Ledger::before_time_passes() {
  ++tick_;
  for (const JobId id : active_) {
    Job& job = at(id);
    if (job.stay.is_first && rig_.now() < job.sent.time + job.traits.delay) {
      job.stay.ready_from = tick_;
    }
  }
}

void Ledger::may_empty(const std::string& queue, bool spares_held) {
  for (const JobId id : active_) {
    Job& job = at(id);
    if (spares_held && is_held(job)) continue;
    if (job.stay.queue == queue) job.stay.held_until = {};
    if (job.stay.queue == queue || (queue == morgue && may_die(job))) job.may_have_ended = true;
  }
}

void Ledger::declared(const std::string& queue) {
  for (const JobId id : active_) {
    Stay& stay = at(id).stay;
    if (stay.queue != queue) continue;
    stay.left_since = "that queue was deleted";
    stay.held_until = {};
  }
  // The keys of jobs that are not yet audited go unchecked.
  std::erase_if(by_key_, [&](const auto& entry) { return entry.first.first == &plans_.at(queue); });
}

void Ledger::begin(Errand started) {
  std::erase_if(started.candidates, [&](const auto& entry) { return at(entry.first).has_ended; });
  started.began = ++tick_;
  errand = std::move(started);
}

void Ledger::host_has_stopped() {
  ++life_of_host_;
  has_stopped_since_audit_ = true;
  for (const JobId id : active_) {
    Job& job = at(id);
    if (job.answered.tick == not_yet) job.answered = now();
    job.stay.held_until = {};
    job.stay.left_since = {};
    if (job.stay.first_out == not_yet &&
        (may_die(job) || job.may_have_ended || job.stay.may_have_been_out || errand)) {
      job.stay.unseen_until = ++tick_;
    }
    if (job.has_ended && !job.end_is_safe) {
      job.has_ended = false;
      job.may_have_ended = true;
    }
  }
}

}  // namespace tests::simulation::jobs
