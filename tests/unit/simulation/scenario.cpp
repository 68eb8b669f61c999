#include "tests/unit/simulation/scenario.hpp"

#include <algorithm>

#include "routing/client/silence.hpp"

namespace tests::simulation {
namespace {

using namespace std::chrono_literals;
using routing::Duration;
using routing::mib;
using routing::Outcome;
using std::chrono::milliseconds;

// A channel's time-out may come this much late.
constexpr Duration timer_slack = 100ms;

// Plain durable queues, for the steps that aim a fault. The first dead-letters to the second.
constexpr const char* relay = "relay";
constexpr const char* stock = "stock";

}  // namespace

Scenario::Scenario(Random& random, Hazards hazards, Totals& totals)
    : random_(random),
      hazards_(std::move(hazards)),
      simulation_(random, any_settings(random, usual_consumer_timeout), hazards_.store_memory,
                  totals) {
  add_client_steps();
  add_world_steps();
}

void Scenario::add_on_channel(std::initializer_list<std::size_t> weights,
                              const std::function<void(Channel&)>& step) {
  steps_.add(weights, [this, step] {
    Channel* const channel = clients_.any_channel();
    channel == nullptr ? clients_.connect() : step(*channel);
  });
}

void Scenario::add_client_steps() {
  steps_.add({3, 8}, [this] { clients_.connect(); });
  steps_.add({0, 1, 4}, [this] { clients_.disconnect(); });
  steps_.add({10}, [this] { clients_.open_channel(); });
  steps_.add({0, 3, 10}, [this] { clients_.change_policy(); });
  add_on_channel({0, 2, 6}, [this](Channel& c) { simulation_.send(c, amqp::ChannelClose{}); });
  add_on_channel({10, 20}, [this](Channel& c) { clients_.declare_queue(c); });
  add_on_channel({0, 2, 6}, [this](Channel& c) { clients_.remove_queue(c); });
  add_on_channel({5, 15}, [this](Channel& c) { clients_.declare_exchange(c); });
  add_on_channel({0, 1, 3}, [this](Channel& c) { clients_.remove_exchange(c); });
  add_on_channel({10, 25}, [this](Channel& c) { clients_.bind(c); });
  add_on_channel({0, 2, 8}, [this](Channel& c) { clients_.unbind(c); });
  add_on_channel({80, 160}, [this](Channel& c) { clients_.publish(c); });
  add_on_channel({5, 20, 40}, [this](Channel& c) { clients_.get(c); });
  add_on_channel({3, 10, 20}, [this](Channel& c) { clients_.consume(c); });
  add_on_channel({3, 10}, [this](Channel& c) { clients_.cancel(c); });
  add_on_channel({20, 50}, [this](Channel& c) { clients_.end_transaction(c); });
  add_on_channel({0, 3}, [this](Channel& c) { simulation_.send(c, amqp::BasicRecover{{true}}); });
  add_on_channel({0, 5}, [this](Channel& c) { clients_.extend(c); });
  for (const Outcome outcome :
       {Outcome::ack, Outcome::requeue, Outcome::hand_back, Outcome::reject}) {
    add_on_channel({5, 20, 50}, [this, outcome](Channel& c) { clients_.settle(c, outcome); });
  }
}

void Scenario::add_world_steps() {
  steps_.add({20, 100}, [this] { simulation_.step_store(); });
  steps_.add({2, 10}, [this] { simulation_.come_to_rest(); });
  steps_.add({5, 20}, [this] { pass_time(); });
  steps_.add({0, 3}, [this] { jump_clock(); });
  steps_.add({0, 1, 4}, [this] { let_timer_ring(); });
  steps_.add({0, 1}, [this] { simulation_.stop_and_start(milliseconds{random_.below(300)}); });
  steps_.add({1, 2}, [this] { strike(); });
}

void Scenario::run(int step_count) {
  for (int step = 0; step < step_count; ++step) {
    try {
      simulation_.survive([this] { steps_.take_any(); }, [this] { recover(); });
    } catch (const std::exception& failure) {
      expect(false, "step {}: {}", step, failure.what());
    }
  }
  simulation_.machine.drop_plan();
  if (simulation_.machine.is_struck()) simulation_.recover({}, [] {});
  drain();
}

void Scenario::recover() {
  simulation_.recover(milliseconds{random_.below(300)}, [this] {
    if (random_.percent(25)) plan_fault(Phase::recovery);
  });
}

Channel& Scenario::new_channel() {
  Channel& channel = simulation_.open(simulation_.connect());
  simulation_.send(channel, amqp::ConfirmSelect{});
  return channel;
}

void Scenario::pass_time() {
  const milliseconds time{random_.below(random_.one_of({10, 60, 60, 600}))};
  const std::vector<Timer> timers = model_.timers();
  if (timers.empty() || simulation_.now() + time < timers.front().due) {
    simulation_.pass(time, time);
  } else {
    let_timer_ring();
  }
}

// Messages expire by it, and no time-out may.
void Scenario::jump_clock() {
  const Duration jump = random_.one_of<Duration>({50ms, 3s, 2h, 24h * 400});
  if (random_.percent(50)) {
    simulation_.pass({}, jump);
    return;
  }
  simulation_.pass({}, -jump);
  if (clients_.uses_queue_ttl()) simulation_.pass({}, jump);
}

// Stops just short of the first timer, which must not ring yet, and then passes it. The wall clock
// stands still, so that nothing else happens at once.
void Scenario::let_timer_ring() {
  simulation_.come_to_rest();
  const std::vector<Timer> timers = model_.timers();
  if (timers.empty()) return;
  const Timer& first = timers.front();
  simulation_.pass(first.due - simulation_.now() - 1us, {});

  // Of two that are close, either may come first. And a settlement stops its delivery's time-out,
  // but only until a rollback.
  const bool is_alone = timers.size() == 1 || timers[1].due > first.due + timer_slack;
  // Nor does the model know the pause that follows many lapses.
  if (is_alone && (first.queue || (first.channel->uncommitted_settles.empty() &&
                                   first.channel->time_outs < routing::Silence::free_rounds))) {
    simulation_.pass(first.queue ? 1us : timer_slack, {}, &first);
  } else if (first.channel != nullptr) {
    simulation_.send(*first.channel, amqp::ChannelClose{});
  } else {
    const auto user = first.queue->owner ? *first.queue->owner : simulation_.connect();
    simulation_.send(simulation_.open(user),
                     amqp::QueueDeclare{.queue = first.queue->definition.name, .passive = true});
  }
}

void Scenario::strike() {
  const Phase phase = *random_.place_in(hazards_.phases);
  if (phase == Phase::idle || phase == Phase::recovery) {
    if (phase == Phase::recovery) plan_fault(phase);
    simulation_.machine.strike_now(hazards_.faults.front());
    throw Simulation::Down{};
  }
  if (phase == Phase::commit && random_.percent(35)) {
    strike_in_atomic_step();
    return;
  }
  if (phase == Phase::commit && random_.percent(6)) {
    // So large a body takes several writes.
    Channel& channel = new_channel();
    send_and_rest(channel, amqp::QueueDeclare{.queue = stock, .durable = true});
    plan_fault(phase);
    clients_.put(channel, stock, 3 * mib + 1);
    simulation_.come_to_rest();
    return;
  }
  plan_fault(phase);
  if (phase != Phase::commit) keep_store_busy(phase);
}

// By chance alone, few faults would fall inside a dead-lettering or a transaction.
void Scenario::strike_in_atomic_step() {
  Channel& channel = simulation_.open(simulation_.connect());
  amqp::QueueDeclare source{.queue = relay, .durable = true};
  source.arguments.add_text("x-dead-letter-exchange", "")
      .add_text("x-dead-letter-routing-key", stock);
  send_and_rest(channel, source);
  send_and_rest(channel, amqp::QueueDeclare{.queue = stock, .durable = true});
  const std::size_t size = random_.one_of<std::size_t>({10, 5000, amqp::large_body_size});
  clients_.put(channel, relay, size);
  send_and_rest(channel, amqp::BasicGet{relay});
  if (channel.held.empty()) return;

  const bool is_transaction = random_.percent(40);
  if (is_transaction) send_and_rest(channel, amqp::TxSelect{});
  simulation_.machine.plan(*random_.place_in(hazards_.faults), Phase::commit, random_.below(5));
  simulation_.settle(channel, {channel.held.begin()->first, false, Outcome::reject});
  if (is_transaction) {
    for (const char* queue : {relay, stock}) clients_.put(channel, queue, size);
    simulation_.send(channel, amqp::TxCommit{});
  }
  simulation_.disconnect(channel.connection);
  simulation_.come_to_rest();
}

// Fills a queue and purges it, with so much that the store comes to that phase.
void Scenario::keep_store_busy(Phase phase) {
  Channel& channel = new_channel();
  send_and_rest(channel, amqp::QueueDeclare{.queue = stock, .durable = true});
  for (int count = 0; count < 36; ++count) {
    clients_.put(channel, stock, amqp::large_body_size);
    if (random_.percent(25)) simulation_.come_to_rest();
  }
  // It is spared, and outlives the others in its file.
  if (random_.percent(50)) send_and_rest(channel, amqp::BasicGet{stock});
  send_and_rest(channel, amqp::QueuePurge{stock});
  for (int count = 0; count < 12; ++count) simulation_.step_store();
  // The second finds the store idle.
  for (int count = 0; phase == Phase::reclaim && count < 2; ++count) simulation_.reclaim_space();
  simulation_.disconnect(channel.connection);
}

// The model judges each delivery, and objects if a message stays behind.
void Scenario::drain() {
  while (!model_.connections.empty()) clients_.disconnect();
  // The last queues may have gone with their connections, in a batch that is not yet written.
  simulation_.come_to_rest();
  Channel& channel = new_channel();
  for (const auto& [name, queue] : std::map{model_.queues}) {
    simulation_.send(channel,
                     amqp::BasicConsume{.queue = name, .consumer_tag = name, .no_ack = true});
  }
  while (!model_.queues.empty()) {
    simulation_.send(channel, amqp::QueueDelete{model_.queues.begin()->first});
    simulation_.come_to_rest();
  }
  simulation_.check_that_nothing_is_stored();
}

}  // namespace tests::simulation
