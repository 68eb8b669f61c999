#include <set>

#include "tests/unit/seeds.hpp"
#include "tests/unit/simple_client.hpp"

namespace tests {
namespace {

using namespace amqp;
using namespace std::chrono_literals;
using routing::Bookmark;
using routing::kib;
using routing::MessageStat;

TEST_CASE("a meter's rate is the mean of the last five whole seconds", "[stats]") {
  for_each_seed(20, [](Random& random) {
    routing::MessageMeter meter;
    std::vector<routing::SteadyTime> events;
    routing::SteadyTime now;
    for (int step = 0; step < 200; ++step) {
      now += std::chrono::milliseconds{random.below(random.one_of({10, 900, 8000}))};
      if (random.below(3) > 0) {
        meter.add(MessageStat::ack, now);
        events.push_back(now);
      }
      const auto end = floor<std::chrono::seconds>(now);
      const auto recent =
          std::ranges::count_if(events, [&](auto time) { return time >= end - 5s && time < end; });
      REQUIRE(meter.read(now).total(MessageStat::ack) == events.size());
      REQUIRE(meter.read(now).rate(MessageStat::ack) == static_cast<double>(recent) / 5);
    }
  });
}

TEST_CASE("the oldest message's age is right while it is held, on disk, and after a restart",
          "[stats]") {
  Rig rig{{.message_memory = 64 * kib}};
  Client client{rig};
  client.declare("q", /*durable=*/true);
  const auto age = [&] {
    rig.stirred_host();
    return rig.report("q").oldest_age;
  };
  CHECK(age() == std::nullopt);

  client.put("q", 1, 10, persistent);
  rig.settle();
  rig.pass(5s);
  client.put("q", 300, kib, persistent);
  client.send(BasicGet{"q"});
  rig.settle();
  rig.pass(2s);
  CHECK(age() == 7s);
  CHECK(rig.report("q").resident.count < 100);
  CHECK(rig.report("q").persistent.count == 301);

  rig.send(client.id, {{1, routing::Settle{1}}});
  rig.settle();
  CHECK(age() == 2s);

  rig.stop();
  rig.pass(10s);
  rig.restart();
  CHECK(age() == 12s);
  CHECK(rig.report("q").resident.count == 0);
}

TEST_CASE("a listing in slices gives once all that outlasts it", "[stats]") {
  constexpr int count = 700;
  Rig rig;
  Client client{rig};
  std::multiset<std::string> expected;
  for (int index = 0; index < count; ++index) {
    const std::string name = *expected.insert(fmt::format("q{}", index));
    client.send(QueueDeclare{name});
    client.send(QueueBind{name, index % 2 == 0 ? "amq.direct" : "amq.fanout", "key"});
  }

  std::function<std::vector<std::string>(Bookmark&)> next;
  const auto names_in = [](const auto& reports, auto name_of) {
    std::vector<std::string> names(reports.size());
    std::ranges::transform(reports, names.begin(), name_of);
    return names;
  };
  SECTION("queues") {
    next = [&](Bookmark& bookmark) {
      return names_in(rig.stirred_host().inspect().queues(bookmark),
                      [](const auto& queue) { return queue.definition.name; });
    };
  }
  SECTION("bindings") {
    next = [&](Bookmark& bookmark) {
      return names_in(rig.stirred_host().inspect().bindings(bookmark, {}),
                      &routing::BindingDefinition::destination);
    };
  }

  std::multiset<std::string> listed;
  int slices = 0;
  for (Bookmark bookmark; !bookmark.done; ++slices) {
    const std::vector<std::string> names = next(bookmark);
    listed.insert(names.begin(), names.end());
    if (!names.empty()) client.send(QueueDelete{names.back()});
  }
  CHECK(slices > 2);
  CHECK((listed == expected));
}

TEST_CASE("a declaration waits while the host is frozen, unless the queue exists", "[import]") {
  Rig rig;
  Client client{rig};
  client.declare("old");
  rig.stirred_host().set_frozen(true);
  client.declare("old");
  client.send(QueueDeclare{"new"});
  rig.settle();
  CHECK(client.received<QueueDeclareOk>() == 2);
  CHECK_THROWS(rig.report("new"));

  rig.stirred_host().set_frozen(false);
  rig.settle();
  CHECK(client.received<QueueDeclareOk>() == 3);
}

TEST_CASE("a dismantled host leaves nothing in the store", "[storage]") {
  Rig rig{{.message_memory = 64 * kib}};
  Client client{rig};
  client.declare("q", /*durable=*/true);
  client.send(ExchangeDeclare{.exchange = "x", .type = "fanout", .durable = true});
  client.send(ExchangeBind{"amq.topic", "amq.direct"});
  client.send(QueueBind{"q", "x"});
  client.put("q", 10, 40 * kib, persistent);
  rig.settle();
  rig.stop();

  rig.stirred_host().dismantle();
  rig.settle();
  rig.stirred_host().flush();
  rig.settle();
  rig.disk.sweep_all();
  const routing::Recovered left = rig.disk.engine().recover(host_id);
  CHECK(left.exchanges.size() + left.queues.size() + left.bindings.size() + left.lanes.size() == 0);
  CHECK(left.last_queue_id == routing::QueueId{});
  CHECK(rig.disk.message_keys().empty());
}

}  // namespace
}  // namespace tests
