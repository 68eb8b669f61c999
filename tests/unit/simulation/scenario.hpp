#pragma once

#include "tests/unit/simulation/clients.hpp"
#include "tests/unit/steps.hpp"

namespace tests::simulation {

// One seed's run: random clients, clocks and faults, and then a drain of every queue.
class Scenario {
 public:
  Scenario(Random& random, Hazards hazards, Totals& totals);

  void run(int step_count);

 private:
  void add_client_steps();
  void add_world_steps();
  void add_on_channel(std::initializer_list<std::size_t> weights,
                      const std::function<void(Channel&)>& step);
  void recover();
  Channel& new_channel();
  void send_and_rest(Channel& channel, const auto& method) {
    simulation_.send(channel, method);
    simulation_.come_to_rest();
  }

  void pass_time();
  void jump_clock();
  void let_timer_ring();

  void strike();
  void plan_fault(Phase phase) { simulation_.plan_fault(hazards_, phase); }
  void strike_in_atomic_step();
  void keep_store_busy(Phase phase);
  void drain();

  Random& random_;
  Hazards hazards_;
  Simulation simulation_;
  Model& model_ = simulation_.model;
  Clients clients_{random_, simulation_};
  Steps steps_{random_};
};

}  // namespace tests::simulation
