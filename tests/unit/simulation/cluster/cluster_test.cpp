#include "tests/unit/seeds.hpp"
#include "tests/unit/simulation/cluster/world.hpp"

namespace tests::simulation::replication {
namespace {

TEST_CASE("a cluster keeps every commit through power cuts and elections", "[power][cluster]") {
  constexpr std::uint64_t usual_count = 16;
  std::map<std::string_view, std::size_t> counts;
  std::uint64_t seeds = 0;
  for_each_seed(usual_count, [&](Random& random) {
    World world{random, random.one_of<std::size_t>({3, 3, 5})};
    CHECK_NOTHROW(world.run(6000));
    for (const auto& [name, count] : world.commons().counts) counts[name] += count;
    for (const auto& [fault, count] : world.commons().faults) {
      counts[fault_names.at(static_cast<std::size_t>(fault.first))] += count;
    }
    ++seeds;
  });
  for (const auto& [name, count] : counts) {
    if (seeds != usual_count) fmt::print("{:>9} {}\n", count, name);
  }
  for (const std::string_view name :
       {"commits", "epochs", "amendments", "checkpoints", "tails cut", "wipes", "power cut"}) {
    CAPTURE(name);
    CHECK((counts[name] > 0 || seeds < usual_count));
  }
}

TEST_CASE("a checkpoint whose flush fails leaves a store that opens", "[power][cluster]") {
  // The table's sync, its folder's, and the manifest's.
  const std::size_t spared = GENERATE(0, 1, 2);
  FaultCounts faults;
  Machine machine{1, faults};
  Disk disk{[&](storage::Settings& settings) { machine.install(settings); }};
  disk.commit({routing::PutQueue{{queue_id, "orders", true}}});

  machine.plan(Fault::failed_sync, Phase::flush, spared);
  CHECK_THROWS_AS(disk.engine().back_up(disk.settings().directory / "copy", 0),
                  storage::StorageError);
  disk.close();
  machine.boot();
  CHECK(disk.engine().recover(host_id).queues.size() == 1);
}

}  // namespace
}  // namespace tests::simulation::replication
