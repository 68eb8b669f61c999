#include "tests/unit/seeds.hpp"
#include "tests/unit/simple_client.hpp"
#include "tests/unit/simulation/jobs/workday.hpp"

namespace tests::simulation::jobs {
namespace {

void run_workdays(std::uint64_t usual_count, const Hazards& hazards) {
  constexpr int step_count = 800;
  Counts counts;
  std::uint64_t seeds = 0;
  for_each_seed(usual_count, [&](Random& random) {
    CHECK_NOTHROW(Workday{random, hazards, counts}.run(step_count));
    ++seeds;
  });
  for (const auto& [name, count] : {std::pair{"jobs", counts.jobs},
                                    {"duplicates", counts.duplicates},
                                    {"deliveries", counts.deliveries},
                                    {"sightings behind a group", counts.blocked},
                                    {"deleted", counts.deleted},
                                    {"redriven", counts.redriven},
                                    {"browses", counts.browses},
                                    {"audits", counts.audits},
                                    {"starts", counts.starts}}) {
    if (seeds != usual_count) fmt::print("{:>9} {}\n", count, name);
    INFO(name);
    CHECK((count > 0 || seeds < usual_count));
  }
}

TEST_CASE("keys, groups and errands keep their promises through kills", "[simulation][jobs]") {
  using enum Phase;
  run_workdays(60, {{Fault::kill}, {idle, idle, commit, commit, sweep}, 24 * routing::mib});
}

TEST_CASE("keys, groups and errands keep their promises through power cuts", "[power][jobs]") {
  using enum Fault;
  using enum Phase;
  run_workdays(30, {{power_cut, power_cut, power_cut, failed_write, failed_sync},
                    {idle, idle, commit, commit, commit, sweep, flush},
                    384 * routing::kib});
}

TEST_CASE("a duplicate within a transaction takes no room in its queue", "[routing]") {
  Rig rig;
  Client client{rig};
  client.send(Plan{.cache_ttl = routing::longest_ttl, .max_length = 1, .overflow = "reject-publish"}
                  .declaration("work"));
  client.send(amqp::TxSelect{});
  const auto key = amqp::FieldTable{}.add_text("x-deduplication-header", "k");
  rig.send(client.id, {2, {1, publish({"", "work"}, "", {}, key.view())}});
  client.send(amqp::TxCommit{});
  CHECK_FALSE(client.is_refused());
  CHECK(rig.report("work").ready.count == 1);
}

}  // namespace
}  // namespace tests::simulation::jobs
