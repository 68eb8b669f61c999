#pragma once

#include "tests/unit/rig.hpp"
#include "tests/unit/simulation/machine.hpp"

namespace tests::simulation {

struct Hazards {
  std::vector<Fault> faults;
  std::vector<Phase> phases;  // Where they may strike.
  std::size_t store_memory = 0;
};

struct Mishaps {
  FaultCounts faults;
  std::size_t starts = 0;
  std::size_t torn_ends = 0;
};

routing::Settings any_settings(Random& random, routing::Duration consumer_timeout);

// A rig on a machine that can fail, with a store that takes its steps in any order.
class Testbed {
 public:
  // Any call may throw this or a storage::StorageError, after which the host must start again.
  struct Down : std::exception {};

  Testbed(Random& random, const routing::Settings& settings, std::size_t store_memory,
          Mishaps& mishaps);

  Rig& rig() { return rig_; }
  // Takes turns until none is due. If it `rests`, the store finishes its work too.
  void run_host(bool rests);
  // Takes one of the steps that the store could take now, and says whether there was one.
  bool run_store();
  // Requires: the engine is closed.
  void start_host();
  // A policy for the names with each prefix.
  void set_rules(const std::map<std::string, amqp::FieldTable>& policies);

  void plan_fault(const Hazards& hazards, Phase phase);
  // Runs `step`, and then `recover` as often as faults make that necessary.
  void survive(std::function<void()> step, const std::function<void()>& recover);
  // Survives that many steps, and ends with a host that runs and no more hazards.
  void take_steps(int count, Hazards& hazards, const std::function<void()>& step,
                  const std::function<void()>& recover);
  // Closes the engine. Requires: there is no queue.
  void check_that_nothing_is_stored();

  Machine machine;
  std::function<void()> after_turn = [] {};

 protected:
  void on_machine(Phase phase, const std::function<void()>& call);

  Random& random_;
  Rig rig_;

 private:
  bool turn();

  Mishaps& mishaps_;
};

}  // namespace tests::simulation
