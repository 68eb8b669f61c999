#pragma once

#include "tests/unit/simulation/model.hpp"
#include "tests/unit/simulation/testbed.hpp"

namespace tests::simulation {

struct Totals : Mishaps {
  std::size_t commands = 0;
  std::size_t confirms = 0;
  std::size_t deliveries = 0;
  std::size_t dead_letters = 0;  // Of those.
  std::size_t time_outs = 0;
  std::size_t releases = 0;  // After a delay or a backoff.
  std::size_t lapses = 0;    // By a visibility timeout.
};

// Gives each command to a real virtual host and to the model, and compares them.
//
// Where a command has consequences, the host finishes them before the next, with its disk's steps
// in any order. Other commands follow at once, so that confirms and replies are still on their way.
class Simulation : public Testbed {
 public:
  Simulation(Random& random, const routing::Settings& settings, std::size_t store_memory,
             Totals& totals);

  routing::ConnectionId connect() { return *model.connections.insert(rig_.connect()).first; }
  void disconnect(routing::ConnectionId connection);
  Channel& open(routing::ConnectionId connection);
  template <typename Method>
  void send(Channel& channel, const Method& method) {
    step([&] {
      model.command(channel, method);
      rig_.send(channel.connection, {{channel.number, request(method)}});
    });
  }
  void publish(Channel& channel, const Letter& letter, bool mandatory);
  void settle(Channel& channel, const routing::Settle& settle);
  void extend(Channel& channel, const Extension& extension);
  void set_policies(const Policies& policies);

  // Requires: no timer of the model is due by then, unless it is `rings`.
  void pass(routing::Duration steady, routing::Duration wall, const Timer* rings = nullptr);
  routing::SteadyTime now() const { return rig_.steady_now(); }

  // Takes one of the steps that the store could take now, and says whether there was one.
  bool step_store();
  void reclaim_space();
  void come_to_rest();
  void stop_and_start(routing::Duration downtime);
  // Starts again after a fault, and checks what the store has kept. `before_try` may plan another.
  void recover(routing::Duration downtime, const std::function<void()>& before_try);

 private:
  void step(const std::function<void()>& command, bool rests = false);
  void start(bool crashed);
  Found read_store();

  Totals& totals_;
  routing::VirtualHost::Memory budgets_;
  amqp::ChannelNumber last_channel_ = 0;
  // Channels that the host has closed, and that have yet to say so too.
  std::vector<std::pair<routing::ConnectionId, amqp::ChannelNumber>> unanswered_closes_;

 public:
  Model model{rig_};
};

}  // namespace tests::simulation
