#include <algorithm>
#include <set>

#include "routing/client/delivery_room.hpp"
#include "tests/unit/bound_topic.hpp"
#include "tests/unit/naive_topic.hpp"
#include "tests/unit/seeds.hpp"
#include "tests/unit/simple_client.hpp"

namespace tests {
namespace {

using namespace amqp;
using namespace std::chrono_literals;
using routing::kib;

std::string random_key(Random& random) {
  std::string key;
  for (std::size_t count = random.below(6); count > 0; --count) {
    key += random.one_of({"a", "a", "b", "", "*", "#", "a*"});
    if (count > 1) key += '.';
  }
  return key;
}

TEST_CASE("the topic index agrees with a naive matcher as bindings come and go", "[topic]") {
  for_each_seed(50, [](Random& random) {
    BoundTopic topic;
    for (int step = 0; step < 200; ++step) {
      if (topic.entries.empty() || random.percent(step < 100 ? 75 : 25)) {
        topic.bind(random_key(random));
      } else {
        topic.unbind(random.place_in(topic.entries));
      }
      const std::string key = random_key(random);
      const auto& found = topic.match(key);
      std::set<routing::Destination*> expected;
      for (BoundTopic::Entry& entry : topic.entries) {
        if (topic_matches(entry.definition.key, key)) expected.insert(&entry);
      }
      expect(std::set(found.begin(), found.end()) == expected, "'{}' is routed wrongly", key);
    }
  });
}

TEST_CASE("a pattern that backtracking would never finish is matched", "[topic]") {
  std::string pattern;
  std::string key;
  for (int count = 0; count < 60; ++count) {
    pattern += "#.a.";
    key += "a.a.";
  }
  BoundTopic topic;
  topic.bind(pattern + "z");
  CHECK(topic.match(key + "y").empty());
  CHECK(topic.match(key + "z").size() == 1);
}

// Limit: Queues
// Limit: Exchanges
// Limit: Bindings
// Limit: Consumers on a channel
TEST_CASE("each limit allows as many as it says, and refuses the next", "[limits]") {
  constexpr std::size_t limit = 10;
  Rig rig{{.limits = {limit, limit, limit, limit}}};
  Client client{rig};
  client.declare("q");
  std::size_t used = 0;
  std::function<void(const std::string&)> add;

  SECTION("queues") {
    used = 1;
    add = [&](const std::string& name) { client.declare(name); };
  }
  SECTION("exchanges") {
    used = 7;  // The default exchange and amq.*.
    add = [&](const std::string& name) { client.send(ExchangeDeclare{name, "direct"}); };
  }
  SECTION("bindings") {
    add = [&](const std::string& name) { client.send(QueueBind{"q", "amq.direct", name}); };
  }
  SECTION("consumers") {
    add = [&](const std::string& name) { client.send(BasicConsume{"q", name}); };
  }

  for (; used < limit; ++used) add(std::to_string(used));
  REQUIRE_FALSE(client.is_refused());
  add("one more");
  CHECK(client.is_refused());
}

// Limit: Unacknowledged deliveries
TEST_CASE("consumers share the memory for unacknowledged messages, and wait for it", "[limits]") {
  using routing::DeliveryRoom;
  constexpr std::size_t step = DeliveryRoom::least / 2;
  const std::shared_ptr<routing::Allowances> allowances{new routing::Allowances{
      .deliveries = routing::Allowance{8 * step * DeliveryRoom::bytes_each}}};
  Rig rig{{.allowances = allowances}};
  Client greedy{rig};
  Client late{rig};
  greedy.declare("q");
  greedy.send(BasicConsume{"q"});
  greedy.put("q", 2000, 1);
  rig.settle();
  late.send(BasicConsume{"q"});
  rig.settle();
  CHECK(greedy.received<BasicDeliver>() == DeliveryRoom::least + 4 * step);
  CHECK(late.received<BasicDeliver>() == DeliveryRoom::least + 2 * step);

  rig.send(greedy.id, {{1, routing::Settle{1}}});
  rig.settle();
  CHECK(greedy.received<BasicDeliver>() == DeliveryRoom::least + 4 * step + 1);

  greedy.send(BasicGet{"q"});
  CHECK(greedy.is_refused());
  rig.pass(std::chrono::seconds{1});
  rig.settle();
  CHECK(late.received<BasicDeliver>() == DeliveryRoom::least + 4 * step);
}

// Limit: Changes waiting for the disk
// Limit: A publisher's pause for either budget
TEST_CASE("a slow disk throttles only its own publishers, and tells them after a second",
          "[flow]") {
  Rig rig{{.write_memory = 64 * kib}};
  Client heavy{rig};
  Client light{rig};
  heavy.declare("stored", true);
  light.declare("transient");
  rig.settle();

  heavy.put("stored", 10, kib, persistent);
  rig.settle_without_disk();
  REQUIRE_FALSE(heavy.peer().throttled);
  heavy.put("stored", 100, kib, persistent);
  light.put("transient", 100, kib);
  rig.settle_without_disk();
  CHECK(heavy.peer().throttled);
  CHECK_FALSE(light.peer().throttled);

  rig.pass(999ms);
  rig.settle_without_disk();
  CHECK(heavy.received<ConnectionBlocked>() == 0);
  rig.pass(1ms);
  rig.settle_without_disk();
  CHECK(heavy.received<ConnectionBlocked>() == 1);
  CHECK(heavy.received<ConnectionUnblocked>() == 0);

  rig.settle();
  CHECK_FALSE(heavy.peer().throttled);
  CHECK(heavy.received<ConnectionUnblocked>() == 1);
  CHECK(light.received<ConnectionBlocked>() == 0);
}

// Limit: Messages that a client has not read
TEST_CASE("a consumer that does not read costs one window", "[flow]") {
  Rig rig;
  Client client{rig};
  client.peer().reads = false;
  client.declare("q");
  client.send(BasicConsume{.queue = "q", .no_ack = true});
  client.put("q", 3000, kib);
  rig.settle();
  CHECK(client.peer().unread >= routing::delivery_window);
  CHECK(client.peer().unread < routing::delivery_window + 2 * kib);

  client.peer().reads = true;
  rig.settle();
  CHECK(client.received<BasicDeliver>() == 3000);
}

TEST_CASE("two busy queues share one connection's window", "[flow]") {
  Rig rig;
  Client client{rig};
  client.peer().reads = false;
  for (const char* queue : {"a", "b"}) {
    client.declare(queue);
    client.put(queue, 1000, 10 * kib);
    client.send(BasicConsume{.queue = queue, .no_ack = true});
  }
  for (int window = 0; window < 10; ++window) {
    rig.settle();
    rig.read_socket(client.id);
  }
  const std::uint64_t first = routing::delivered(rig.report("a").stats.totals);
  const std::uint64_t second = routing::delivered(rig.report("b").stats.totals);
  CHECK(std::min(first, second) * 3 > first + second);
}

TEST_CASE("a mass expiry goes in slices, between which another queue delivers", "[flow]") {
  constexpr std::size_t count = 30'000;
  Rig rig;
  Client client{rig};
  client.declare("other");
  client.put("other", 2, 1);
  client.send(BasicQos{.prefetch_count = 1});
  client.send(BasicConsume{"other"});
  SECTION("by the queue's TTL") {
    client.declare("q", false, FieldTable{}.add_integer("x-message-ttl", 1000));
    client.put("q", count, 1);
  }
  SECTION("by the messages' own") {
    client.declare("q");
    client.put("q", count, 1, {.ttl = 1s});
  }
  rig.settle();

  rig.pass(1s);
  rig.turn();
  CHECK(rig.report("q").ready.count < count);
  rig.send(client.id, {{1, routing::Settle{1}}});
  rig.turn();
  rig.turn();
  CHECK(client.received<BasicDeliver>() == 2);
  CHECK(rig.report("q").ready.count > 0);
  rig.settle();
  CHECK(rig.report("q").ready.count == 0);
}

template <typename Reply>
void check_waits_for_commit(Client& client) {
  INFO("method " << class_of(Reply::id) << "." << method_of(Reply::id));
  client.rig.events.clear();
  client.rig.settle_without_disk();
  CHECK(client.received<Reply>() == 0);
  client.rig.settle();
  CHECK(client.received<Reply>() == 1);
}

TEST_CASE("a reply that promises durability waits for the commit", "[commits]") {
  Rig rig;
  Client client{rig};
  client.send(ExchangeDeclare{.exchange = "x", .type = "direct", .durable = true});
  check_waits_for_commit<ExchangeDeclareOk>(client);
  client.declare("q", true);
  check_waits_for_commit<QueueDeclareOk>(client);
  client.send(QueueBind{"q", "x"});
  check_waits_for_commit<QueueBindOk>(client);

  Client confirmed{rig};
  confirmed.send(ConfirmSelect{});
  confirmed.put("q", 1, 1, persistent);
  check_waits_for_commit<BasicAck>(confirmed);
  confirmed.send(QueuePurge{"q"});
  check_waits_for_commit<QueuePurgeOk>(confirmed);

  Client transactional{rig};
  transactional.send(TxSelect{});
  transactional.put("q", 1, 1, persistent);
  transactional.send(TxCommit{});
  check_waits_for_commit<TxCommitOk>(transactional);

  client.put("q", 1, 1, persistent);
  client.send(ChannelClose{});
  check_waits_for_commit<ChannelCloseOk>(client);
  confirmed.put("q", 1, 1, persistent);
  rig.close(confirmed.id);
  check_waits_for_commit<ConnectionCloseOk>(confirmed);
  transactional.send(QueueDelete{"q"});
  check_waits_for_commit<QueueDeleteOk>(transactional);
}

TEST_CASE("declaring what another client has just declared waits for the commit too", "[commits]") {
  Rig rig;
  Client first{rig};
  Client second{rig};
  first.declare("q", true);
  second.declare("q", true);
  check_waits_for_commit<QueueDeclareOk>(second);
}

}  // namespace
}  // namespace tests
