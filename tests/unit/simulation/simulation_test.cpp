#include "tests/unit/seeds.hpp"
#include "tests/unit/simulation/scenario.hpp"

namespace tests::simulation {
namespace {

using routing::kib;
using routing::mib;

void print(const Totals& totals) {
  fmt::print(
      "{} steps, {} confirms, {} deliveries ({} of dead letters), {} time-outs\n{} starts, {} from "
      "a torn end\n",
      totals.commands, totals.confirms, totals.deliveries, totals.dead_letters, totals.time_outs,
      totals.starts, totals.torn_ends);
  fmt::print("{} waits ended, {} deliveries lapsed\n", totals.releases, totals.lapses);
  for (const auto& [kind, count] : totals.faults) {
    fmt::print("{:>8} x {}, {}\n", count, fault_names.at(static_cast<std::size_t>(kind.first)),
               phase_names.at(static_cast<std::size_t>(kind.second)));
  }
}

void run_seeds(std::uint64_t usual_count, int step_count, const Hazards& hazards) {
  Totals totals;
  std::uint64_t count = 0;
  for_each_seed(usual_count, [&](Random& random) {
    CHECK_NOTHROW(Scenario{random, hazards, totals}.run(step_count));
    ++count;
  });
  if (count != usual_count) print(totals);
  // A few seeds, as in a replay, cannot reach everything.
  if (count < usual_count) return;
  CHECK(totals.time_outs > 0);
  CHECK(totals.dead_letters > 0);
  CHECK(totals.releases > 0);
  CHECK(totals.lapses > 0);
  for (const Phase phase : hazards.phases) {
    INFO("in the phase " << phase_names.at(static_cast<std::size_t>(phase)));
    CHECK(totals.faults[{hazards.faults.front(), phase}] > 0);
  }
  for (const Fault fault : hazards.faults) CHECK(totals.faults[{fault, Phase::commit}] > 0);
}

TEST_CASE("a virtual host keeps its promises through kills", "[simulation]") {
  using enum Phase;
  run_seeds(
      80, 800,
      {{Fault::kill}, {idle, idle, commit, commit, commit, commit, commit, recovery}, 24 * mib});
}

TEST_CASE("a virtual host keeps its promises through power cuts and failing disks", "[power]") {
  using enum Fault;
  using enum Phase;
  run_seeds(50, 800,
            {{power_cut, power_cut, power_cut, failed_write, failed_sync},
             {idle, idle, commit, commit, commit, commit, commit, commit, sweep, sweep, flush,
              flush, compaction, compaction, reclaim, recovery},
             384 * kib});
}

TEST_CASE("the store opens wherever in its first start the power is cut", "[storage]") {
  FaultCounts counts;
  for (std::size_t spared = 0;; ++spared) {
    INFO("after " << spared << " operations");
    Machine machine{spared, counts};
    Disk disk{[&](storage::Settings& settings) { machine.install(settings); }};
    machine.plan(Fault::power_cut, Phase::recovery, spared);
    try {
      machine.run(Phase::recovery, [&] { disk.engine(); });
    } catch (const storage::StorageError&) {
      REQUIRE(machine.is_down());
    }
    if (!machine.is_down()) break;
    disk.close();
    machine.boot();
    CHECK_NOTHROW(machine.run(Phase::recovery, [&] { disk.engine(); }));
  }
  CHECK(counts[{Fault::power_cut, Phase::recovery}] > 10);
}

}  // namespace
}  // namespace tests::simulation
