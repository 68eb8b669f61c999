#include "tests/unit/client_model.hpp"
#include "tests/unit/seeds.hpp"
#include "tests/unit/steps.hpp"

namespace tests {
namespace {

using routing::kib;
using routing::Outcome;
using std::chrono::milliseconds;
using Channel = ClientModel::Channel;

routing::Settings cramped_settings(Random& random) {
  return {.message_memory = random.one_of<std::size_t>({1, 2 * kib, 10 * kib, 40 * kib, 300 * kib}),
          .write_memory = random.one_of<std::size_t>({2 * kib, 64 * kib, 4096 * kib})};
}

// Random clients and an erratic disk.
class Scenario {
 public:
  explicit Scenario(Random& random) : random_(random), client_(cramped_settings(random)) {
    add_client_steps();
    add_broker_steps();
    for (std::size_t queue = 0; queue < ClientModel::queue_count; ++queue) replace_queue(queue);
    client_.come_to_rest();
  }

  void run(int step_count) {
    for (int step = 0; step < step_count; ++step) {
      steps_.take_any();
      if (random_.percent(70)) client_.flush();
      if (random_.percent(turn_percent_)) client_.turn();
    }
  }

  void drain_or_delete() {
    for (std::size_t queue = 0; queue < ClientModel::queue_count; ++queue) {
      if (random_.percent(25)) replace_queue(queue);
    }
    client_.drain();
    rig_.pass(milliseconds{100});
    client_.come_to_rest();
    rig_.disk.sweep_all();
  }

  // Only reads can show the spill space, which goes when the engine closes.
  void check_that_nothing_is_stored() {
    storage::Engine& engine = rig_.disk.engine();
    const routing::QueueId last =
        std::max(rig_.report("first").definition.id, rig_.report("second").definition.id);
    for (std::uint64_t id = 1; routing::QueueId{id} <= last; ++id) {
      const routing::QueueId queue{id};
      const routing::ReadDue nothing_due{{routing::WallTime{}}, routing::WallTime::min()};
      CHECK(engine.read(host_id, {queue, nothing_due}).next_due == routing::DeadlineKey{});
      for (routing::LaneId lane = 0; lane <= routing::ready_lane(highest_priority); ++lane) {
        const routing::ReadRange all{lane, {0, UINT64_MAX}};
        CHECK(engine.read(host_id, {queue, all}).chunks.empty());
      }
    }
    for (const auto& [tag, count] : rig_.disk.message_keys()) {
      FAIL(count << " keys with the tag " << static_cast<char>(tag) << " are left");
    }
  }

 private:
  static constexpr std::uint8_t highest_priority = 3;

  void add_on_channel(std::initializer_list<std::size_t> weights,
                      const std::function<void(Channel&)>& step) {
    steps_.add(weights, [this, step] {
      if (Channel& channel = *random_.place_in(client_.channels); !channel.busy) step(channel);
    });
  }
  std::size_t any_queue() { return random_.percent(70) ? 0 : 1; }

  void add_client_steps() {
    add_on_channel({20, 60}, [this](Channel& channel) { publish(channel, 1); });
    add_on_channel({0, 5, 15}, [this](Channel& channel) { publish(channel, random_.below(30)); });
    add_on_channel({0, 0, 1}, [this](Channel& channel) { publish(channel, random_.below(600)); });
    add_on_channel({0, 20, 60}, [this](Channel& channel) {
      client_.get(channel, any_queue(), random_.percent(20));
    });
    add_on_channel({0, 3, 8}, [this](Channel& channel) {
      client_.consume(channel, {any_queue(), random_.percent(10),
                                random_.one_of<std::size_t>({0, 1, 1, 3, 3, 10, 50})});
    });
    add_on_channel({5, 20}, [this](Channel& channel) {
      if (channel.consumers.empty()) return;
      client_.cancel(channel, random_.place_in(channel.consumers)->first);
    });
    for (const Outcome outcome : {Outcome::ack, Outcome::requeue, Outcome::reject}) {
      add_on_channel({3, 20, 50}, [this, outcome](Channel& channel) {
        if (channel.held.empty()) return;
        client_.settle(channel,
                       {random_.place_in(channel.held)->first, random_.percent(20), outcome});
      });
    }
    add_on_channel({5, 30}, [this](Channel& channel) {
      if (!channel.transactional) return;
      random_.percent(80) ? client_.commit(channel) : client_.roll_back(channel);
    });
    add_on_channel({0, 2, 6}, [this](Channel& channel) { client_.reopen(channel); });
    steps_.add({0, 1, 8}, [this] { client_.purge(any_queue()); });
    steps_.add({0, 0, 1}, [this] { replace_queue(any_queue()); });
  }

  void add_broker_steps() {
    steps_.add({10, 60}, [this] { rig_.write_batches(1 + random_.below(3)); });
    steps_.add({10, 60}, [this] { rig_.report_commit(); });
    steps_.add({10, 60}, [this] { rig_.run_read(); });
    steps_.add({10, 60}, [this] { rig_.deliver_page(); });
    steps_.add({0, 20}, [this] { rig_.sweep(); });
    steps_.add({3, 20}, [this] { rig_.read_socket(client_.connection); });
    steps_.add({5, 20}, [this] {
      client_.turn();
      rig_.pass(milliseconds{random_.below(60)});
    });
    steps_.add({0, 1, 3}, [this] { client_.come_to_rest(); });
    steps_.add({0, 1}, [this] { client_.collect_dead_letters(); });
    steps_.add({0, 1, 2},
               [this] { client_.restart(random_.percent(60), milliseconds{random_.below(200)}); });
  }

  void publish(Channel& channel, std::size_t count) {
    const std::size_t target = random_.percent(30) ? ClientModel::queue_count : any_queue();
    const std::size_t large_percent = count < 30 ? large_percent_ : 0;
    for (; count > 0; --count) {
      routing::Traits traits{.persistent = random_.percent(persistent_percent_)};
      if (random_.percent(priority_percent_)) traits.priority = random_.below(highest_priority + 2);
      if (random_.percent(ttl_percent_)) {
        traits.ttl = milliseconds{random_.below(random_.one_of({2, 100, 2000, 100'000}))};
      }
      const std::size_t size = random_.percent(large_percent)
                                   ? amqp::large_body_size - 1 + random_.below(8)
                                   : sizeof(MessageId) + random_.below(random_.one_of({8, 600}));
      client_.publish(channel, target, size, traits);
    }
  }

  void replace_queue(std::size_t queue) {
    const bool durable = queue == 0 || random_.percent(70);
    amqp::FieldTable arguments;
    const auto maybe = [&](std::size_t chance, const char* name, std::initializer_list<int> all) {
      if (random_.percent(chance)) arguments.add_integer(name, random_.one_of(all));
    };
    maybe(40, "x-max-priority", {1, highest_priority});
    maybe(25, "x-message-ttl", {0, 100, 500, 2000});
    maybe(25, "x-max-length", {0, 5, 40, 200});
    maybe(10, "x-max-length-bytes", {5000, 100'000});
    maybe(35, "x-delivery-limit", {0, 1, 3});
    if (durable && random_.percent(10)) arguments.add_text("x-queue-type", "quorum");
    if (queue == 0 && random_.percent(60))
      arguments.add_text("x-dead-letter-exchange", "amq.topic");
    client_.replace_queue(queue, durable, arguments);
  }

  Random& random_;
  ClientModel client_;
  Rig& rig_ = client_.rig;
  std::size_t persistent_percent_ = random_.one_of({0, 10, 50, 90, 100, 100});
  std::size_t priority_percent_ = random_.one_of({5, 70});
  std::size_t ttl_percent_ = random_.one_of({0, 5, 50});
  std::size_t large_percent_ = random_.one_of({0, 2, 15});
  std::size_t turn_percent_ = random_.one_of({20, 60, 100});
  Steps steps_{random_};
};

TEST_CASE("a queue behaves as its model whatever clients, memory and the disk do", "[queue]") {
  for_each_seed(60, [](Random& random) {
    Scenario scenario{random};
    scenario.run(1500);
    scenario.drain_or_delete();
    scenario.check_that_nothing_is_stored();
  });
}

}  // namespace
}  // namespace tests
