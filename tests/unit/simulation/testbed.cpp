#include "tests/unit/simulation/testbed.hpp"

#include <algorithm>

namespace tests::simulation {

routing::Settings any_settings(Random& random, routing::Duration consumer_timeout) {
  using routing::kib;
  using routing::mib;
  return {.message_memory = random.one_of<std::size_t>({1, 4 * kib, 60 * kib, 64 * mib}),
          .write_memory = random.one_of<std::size_t>({2 * kib, 64 * kib, 16 * mib}),
          .overrun_memory = random.one_of<std::size_t>({0, 2 * mib}),
          .consumer_timeout = consumer_timeout};
}

Testbed::Testbed(Random& random, const routing::Settings& settings, std::size_t store_memory,
                 Mishaps& mishaps)
    : machine(random.number(), mishaps.faults),
      random_(random),
      rig_(settings,
           [&](storage::Settings& store) {
             machine.install(store);
             store.memory = store_memory;
             store.warn = [&mishaps](const std::string& warning) {
               expect(warning.find("torn end") != std::string::npos, "warning: {}", warning);
               ++mishaps.torn_ends;
             };
           }),
      mishaps_(mishaps) {}

bool Testbed::turn() {
  if (!rig_.turn()) return false;
  after_turn();
  return true;
}

void Testbed::run_host(bool rests) {
  constexpr int most_steps = 200'000;
  const auto read_socket = [this](const auto& peer) { return rig_.read_socket(peer.first); };
  for (int steps = 0;
       turn() || std::ranges::any_of(rig_.peers, read_socket) || (rests && run_store()); ++steps) {
    expect(steps < most_steps, "the host never comes to rest");
  }
}

void Testbed::on_machine(Phase phase, const std::function<void()>& call) {
  machine.run(phase, call);
  if (machine.is_down()) throw Down{};
}

bool Testbed::run_store() {
  const auto commit = [this] {
    if (!rig_.has_batches()) return false;
    on_machine(Phase::commit, [this] { rig_.write_batches(1 + random_.below(3)); });
    return true;
  };
  const auto sweep = [this] {
    if (!rig_.disk.engine().has_sweeping() || !random_.percent(30)) return false;
    on_machine(Phase::sweep, [this] { rig_.sweep(); });
    return true;
  };
  const std::array<std::function<bool()>, 5> steps{
      commit, sweep, [this] { return rig_.report_commit(); }, [this] { return rig_.run_read(); },
      [this] { return rig_.deliver_page(); }};
  const std::size_t first = random_.below(steps.size());
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (steps.at((first + index) % steps.size())()) return true;
  }
  return false;
}

void Testbed::start_host() {
  ++mishaps_.starts;
  on_machine(Phase::recovery, [this] { rig_.restart(); });
}

void Testbed::set_rules(const std::map<std::string, amqp::FieldTable>& policies) {
  using enum routing::PolicyTarget;
  routing::Rules rules;
  for (const auto& [prefix, definition] : policies) {
    rules.policies.ordinary.push_back(std::make_shared<routing::Policy>(
        routing::Policy{prefix,
                        *routing::Pattern::compile("^" + prefix),
                        {classic_queue, quorum_queue, stream, exchange},
                        0,
                        definition}));
  }
  rig_.set_rules(rules);
}

void Testbed::plan_fault(const Hazards& hazards, Phase phase) {
  // About as many file operations as each phase takes, and a few commits' worth.
  constexpr std::array<std::size_t, phase_names.size()> lengths{1, 16, 3, 20, 12, 36, 40};
  const Fault fault = *random_.place_in(hazards.faults);
  const std::size_t length = lengths.at(static_cast<std::size_t>(phase));
  const std::size_t spared = random_.below(fault == Fault::failed_sync ? length / 3 + 1 : length);
  machine.plan(fault, phase, spared);
}

void Testbed::survive(std::function<void()> step, const std::function<void()>& recover) {
  for (;; step = recover) {
    try {
      step();
      return;
    } catch (const Down&) {
      continue;
    } catch (const storage::DamageError&) {
      throw;
    } catch (const storage::StorageError&) {
      if (!machine.is_struck()) throw;
    }
    // After a failure the broker opens its store again, unless the power goes first.
    if (!machine.is_down() && random_.percent(20)) machine.strike_now(Fault::power_cut);
  }
}

void Testbed::take_steps(int count, Hazards& hazards, const std::function<void()>& step,
                         const std::function<void()>& recover) {
  for (int number = 0; number < count; ++number) {
    try {
      survive(step, recover);
    } catch (const std::exception& failure) {
      expect(false, "step {}: {}", number, failure.what());
    }
  }
  hazards.phases.clear();
  machine.drop_plan();
  if (machine.is_struck()) recover();
}

void Testbed::check_that_nothing_is_stored() {
  expect(rig_.disk.engine().recover(host_id).lanes.empty(), "a lane is left");
  rig_.disk.sweep_all();
  for (const auto& [tag, count] : rig_.disk.message_keys()) {
    expect(false, "{} keys with the tag {} are left", count, static_cast<char>(tag));
  }
}

}  // namespace tests::simulation
