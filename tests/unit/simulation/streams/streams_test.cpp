#include "tests/unit/seeds.hpp"
#include "tests/unit/simulation/streams/season.hpp"

namespace tests::simulation::streams {
namespace {

void run_seasons(std::uint64_t usual_count, const Hazards& hazards) {
  constexpr int step_count = 1000;
  Counts counts;
  Mishaps mishaps;
  std::uint64_t seeds = 0;
  for_each_seed(usual_count, [&](Random& random) {
    CHECK_NOTHROW(Season{random, hazards, counts, mishaps}.run(step_count));
    ++seeds;
  });
  const std::map<std::string_view, std::size_t> seen{{"deliveries", counts.deliveries},
                                                     {"redeliveries", counts.redeliveries},
                                                     {"offsets found removed", counts.skipped},
                                                     {"takeovers", counts.takeovers},
                                                     {"transactions fenced", counts.fenced},
                                                     {"copies checked", counts.copies},
                                                     {"audits", counts.audits},
                                                     {"starts", mishaps.starts}};
  for (const auto& [name, count] : seen) {
    if (seeds != usual_count) fmt::print("{:>9} {}\n", count, name);
    CAPTURE(name);
    CHECK((count > 0 || seeds < usual_count));
  }
}

TEST_CASE("streams and cursors keep their promises through kills", "[simulation][streams]") {
  using enum Phase;
  run_seasons(50, {{Fault::kill}, {idle, commit}, 24 * routing::mib});
}

TEST_CASE("streams and cursors keep their promises through power cuts", "[power][streams]") {
  using enum Fault;
  using enum Phase;
  run_seasons(30, {{power_cut, power_cut, failed_write, failed_sync},
                   {idle, commit, commit, flush},
                   384 * routing::kib});
}

}  // namespace
}  // namespace tests::simulation::streams
