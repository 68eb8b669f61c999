#include "tests/unit/simulation/jobs/workday.hpp"

namespace tests::simulation::jobs {

using namespace std::chrono_literals;
using routing::Outcome;
using Purpose = routing::Walk::Purpose;

Workday::Workday(Random& random, Hazards hazards, Counts& counts)
    : random_(random),
      hazards_(std::move(hazards)),
      counts_(counts),
      testbed_(random, any_settings(random, routing::longest_ttl), hazards_.store_memory, counts) {
  add_steps();
}

void Workday::add_steps() {
  steps_.add({10, 20}, [this] { crew_.hire(); });
  steps_.add({2, 8}, [this] { crew_.dismiss(); });
  steps_.add({60, 120}, [this] { crew_.publish(); });
  steps_.add({5, 30}, [this] { crew_.get(); });
  steps_.add({20, 60, 150}, [this] { crew_.settle(Outcome::ack); });
  for (const Outcome outcome : {Outcome::requeue, Outcome::hand_back, Outcome::reject}) {
    steps_.add({3, 15, 40}, [this, outcome] { crew_.settle(outcome); });
  }
  steps_.add({0, 1, 3}, [this] { purge(); });
  steps_.add({0, 0, 1}, [this] { delete_queue(); });
  steps_.add({5}, [this] { change_policy(); });
  steps_.add({5, 40}, [this] { overseer_.browse(); });
  steps_.add({0, 2, 6}, [this] { run_errand(Purpose::remove); });
  steps_.add({0, 2, 6}, [this] { run_errand(Purpose::redrive); });
  steps_.add({2, 10}, [this] { overseer_.audit(); });

  steps_.add({60, 200, 400}, [this] { testbed_.run_store(); });
  steps_.add({2, 20}, [this] { testbed_.run_host(/*rests=*/true); });
  steps_.add({10, 40}, [this] { pass_time(); });
  steps_.add({0, 1}, [this] { stop(); });
  steps_.add({1, 3, 6}, [this] { strike(); });
}

void Workday::run(int step_count) {
  declare_missing();
  const auto take_step = [this] {
    steps_.take_any();
    testbed_.run_host(/*rests=*/false);
  };
  testbed_.take_steps(step_count, hazards_, take_step, [this] { recover(); });
  drain();
}

void Workday::pass(Duration time) {
  ledger_.before_time_passes();
  rig_.pass(time);
}

// Now and then far enough to end a generation of keys.
void Workday::pass_time() {
  if (random_.percent(12)) return pass(random_.one_of<Duration>({2s, 10s, 15s, 29s, 30s, 100s}));
  pass(1ms * random_.below(random_.one_of({10, 60, 600})));
}

void Workday::declare_missing() {
  for (const auto& [name, plan] : plans_) {
    if (rig_.inspect().queue(name)) continue;
    ledger_.declared(name);
    crew_.call(request(plan.declaration(name)));
  }
}

void Workday::purge() {
  const std::string& queue = random_.place_in(plans_)->first;
  const bool is_exact = ledger_.errand || random_.percent(50);
  std::vector<JobId> doomed;
  for (const auto& [id, listed] : is_exact ? overseer_.audit() : Listing{}) {
    if (listed.queue == queue && listed.state != routing::MessageState::unacknowledged) {
      doomed.push_back(id);
    }
  }
  ledger_.may_empty(queue, /*spares_held=*/true);
  const auto reply = crew_.call(request(amqp::QueuePurge{queue})).as<amqp::QueuePurgeOk>();
  expect(!is_exact || reply.message_count == doomed.size(), "a purge counts {} of {} jobs",
         reply.message_count, doomed.size());
  for (const JobId id : doomed) ledger_.removed(id);
}

void Workday::delete_queue() {
  if (ledger_.errand) overseer_.audit();
  ledger_.may_empty("work", /*spares_held=*/false);
  crew_.call(request(amqp::QueueDelete{"work"}));
  // Or a publish could reach either queue of that name.
  testbed_.run_host(/*rests=*/true);
  declare_missing();
  overseer_.audit();
}

void Workday::change_policy() {
  std::map<std::string, amqp::FieldTable> policies;
  for (const auto& [name, plan] : plans_) {
    if (plan.has_groups_by_policy && random_.percent(60)) {
      policies[name].add_boolean("message-groups", true);
    }
  }
  testbed_.set_rules(policies);
}

// By chance alone, few faults would fall inside an errand or just after its answer.
void Workday::run_errand(Purpose purpose) {
  if (random_.percent(40)) {
    overseer_.run_errand_by_filter(purpose);
  } else {
    overseer_.begin_errand_by_ids(purpose);
    if (random_.percent(60)) return;
    if (random_.percent(30)) {
      testbed_.machine.plan(*random_.place_in(hazards_.faults), Phase::commit, random_.below(4));
    }
    overseer_.finish_errand();
  }
  if (random_.percent(15)) crash();
}

void Workday::strike() {
  const Phase phase = *random_.place_in(hazards_.phases);
  if (phase != Phase::idle) return testbed_.plan_fault(hazards_, phase);
  if (random_.percent(40)) crew_.publish_twice();
  crash();
}

void Workday::crash() {
  testbed_.machine.strike_now(hazards_.faults.front());
  throw Testbed::Down{};
}

void Workday::stop() {
  rig_.stirred_host().stop(amqp::shutdown_error(), {rig_.steady_now(), rig_.now()});
  testbed_.run_host(/*rests=*/true);
  throw Testbed::Down{};
}

void Workday::recover() {
  ledger_.host_has_stopped();
  crew_.forget_all();
  overseer_.host_has_stopped();
  rig_.disk.close();
  testbed_.machine.boot();
  pass_time();
  if (!hazards_.phases.empty() && random_.percent(10)) {
    testbed_.plan_fault(hazards_, Phase::recovery);
  }
  testbed_.start_host();
  declare_missing();
  // An audit reads all that is stored, so some workers come first and find it on disk.
  if (!ledger_.errand) {
    for (std::size_t count = random_.below(4); count > 0; --count) crew_.hire();
  }
  overseer_.audit();
}

void Workday::drain() {
  overseer_.audit();
  crew_.dismiss_all();
  for (const auto& [name, plan] : plans_) crew_.hire({.queue = name, .consumes = true});
  // Waits end, and then two generations of keys.
  for (int round = 0; round < 4; ++round) {
    do {
      testbed_.run_host(/*rests=*/true);
    } while (crew_.acknowledge_all());
    pass(6min);
  }
  expect(overseer_.audit().empty(), "the queues do not drain");
  const routing::Recovered stored = rig_.disk.engine().recover(host_id);
  expect(stored.groups.empty(), "a group is stored that has no messages");
  for (const routing::SeenSummary& keys : stored.seen_keys) {
    expect(keys.generations.empty(), "keys are kept long after their time");
  }
  for (const auto& [name, plan] : plans_) crew_.call(request(amqp::QueueDelete{name}));
  testbed_.run_host(/*rests=*/true);
  testbed_.check_that_nothing_is_stored();
}

}  // namespace tests::simulation::jobs
