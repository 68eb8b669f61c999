#pragma once

#include "tests/unit/simulation/jobs/overseer.hpp"
#include "tests/unit/steps.hpp"

namespace tests::simulation::jobs {

// One seed's run: random workers, errands, time and faults on a few job queues, and then a drain.
class Workday {
 public:
  Workday(Random& random, Hazards hazards, Counts& counts);

  void run(int step_count);

 private:
  void add_steps();
  void pass(Duration time);
  void pass_time();
  void declare_missing();
  void purge();
  void delete_queue();
  void change_policy();
  void run_errand(routing::Walk::Purpose purpose);

  void strike();
  [[noreturn]] void crash();
  [[noreturn]] void stop();
  void recover();
  void drain();

  Random& random_;
  Hazards hazards_;
  Counts& counts_;
  Plans plans_ = any_plans(random_);
  Testbed testbed_;
  Rig& rig_ = testbed_.rig();
  Ledger ledger_{plans_, rig_, counts_};
  Crew crew_{random_, testbed_, plans_, ledger_};
  Overseer overseer_{random_, testbed_, plans_, ledger_, crew_, counts_};
  Steps steps_{random_};
};

}  // namespace tests::simulation::jobs
