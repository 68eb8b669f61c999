#include "tests/unit/catch.hpp"
#include "tests/unit/simple_client.hpp"

namespace tests {
namespace {

using namespace std::chrono_literals;

// Limit: Lapses on a channel that settles and extends nothing
TEST_CASE("a worker that lets all lapse is given ever less, until it answers", "[routing]") {
  Rig rig;
  Client worker{rig};
  worker.declare("jobs", false, amqp::FieldTable{}.add_integer("x-visibility-timeout", 1000));
  worker.put("jobs", 2, 10);
  worker.send(amqp::BasicConsume{.queue = "jobs"});
  const auto rounds_after = [&](routing::Duration time) {
    rig.pass(time);
    rig.settle();
    return worker.received<amqp::BasicDeliver>() / 2;
  };
  CHECK(rounds_after(0s) == 1);
  for (std::size_t round = 2; round <= 5; ++round) CHECK(rounds_after(1s) == round);

  std::size_t rounds = 5;
  for (const auto pause : {2s, 4s, 8s, 16s, 32s, 64s, 128s, 256s, 512s, 600s, 600s}) {
    CHECK(rounds_after(1s) == rounds);
    CHECK(rounds_after(pause - 1ms) == rounds);
    CHECK(rounds_after(1ms) == ++rounds);
  }

  CHECK(rounds_after(1s) == rounds);
  rig.send(worker.id, {{1, routing::Settle{1}}});
  CHECK(rounds_after(0s) == ++rounds);
  CHECK(rounds_after(1s) == ++rounds);
}

}  // namespace
}  // namespace tests
