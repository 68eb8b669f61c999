#include "tests/unit/simulation/jobs/crew.hpp"

#include "routing/client/silence.hpp"
#include "tests/unit/simulation/letter.hpp"

namespace tests::simulation::jobs {

using namespace std::chrono_literals;
using routing::Command;
using routing::Outcome;

Crew::Crew(Random& random, Testbed& testbed, const Plans& plans, Ledger& ledger)
    : random_(random),
      testbed_(testbed),
      plans_(plans),
      ledger_(ledger),
      habits_{random.one_of<std::size_t>({1, 2, 4, 12}),
              random.one_of<std::size_t>({3, 20, 200}),
              random.one_of<std::size_t>({0, 60, 90, 100, 100}),
              random.one_of<std::size_t>({0, 0, 10, 40}),
              random.one_of<std::size_t>({0, 0, 10}),
              random.one_of<std::size_t>({1, 4, 4, 30, 300})} {
  testbed.after_turn = [this] { receive_all(); };
}

Crew::Worker* Crew::any_worker(const std::function<bool(const Worker&)>& fits) {
  std::vector<Worker*> fitting;
  for (auto& [id, worker] : workers_) {
    if (fits(worker)) fitting.push_back(&worker);
  }
  return fitting.empty() ? nullptr : *random_.place_in(fitting);
}

std::string Crew::any_work_queue() {
  return plans_.contains("other") && random_.percent(30) ? "other" : "work";
}

std::string Crew::any_key() {
  return random_.percent(25) ? "" : std::to_string(random_.below(habits_.keys));
}

void Crew::send(const Worker& worker, std::vector<Command> commands) {
  rig_.send(worker.id, std::move(commands));
  testbed_.run_host(/*rests=*/false);
}

void Crew::work_until(const std::function<bool()>& is_done) {
  while (!is_done()) {
    expect(testbed_.run_store(), "a command is never answered");
    testbed_.run_host(/*rests=*/false);
  }
}

void Crew::hire() {
  constexpr std::size_t most_workers = 7;
  if (workers_.size() >= most_workers) return;
  const bool publishes = random_.percent(40);
  const std::string queue = random_.percent(15) ? morgue : any_work_queue();
  const auto is_rival = [&](const Worker& other) { return other.no_ack && other.queue == queue; };
  hire({.queue = queue,
        .publishes = publishes,
        .is_transactional = random_.percent(20),
        .consumes = random_.percent(publishes ? 15 : 65),
        .no_ack = random_.percent(8) && any_worker(is_rival) == nullptr,
        .prefetch = random_.one_of<std::uint16_t>({0, 1, 1, 2, 5})});
}

Crew::Worker& Crew::hire(Worker worker) {
  worker.id = rig_.connect();
  std::vector<Command> commands{
      {1, request(amqp::ChannelOpen{})},
      {1, worker.is_transactional ? request(amqp::TxSelect{}) : request(amqp::ConfirmSelect{})},
      {1, request(amqp::BasicQos{0, worker.prefetch})}};
  if (worker.consumes) {
    commands.emplace_back(
        1, request(amqp::BasicConsume{.queue = worker.queue, .no_ack = worker.no_ack}));
  }
  Worker& hired = workers_.emplace(worker.id, worker).first->second;
  send(hired, std::move(commands));
  return hired;
}

void Crew::dismiss() {
  if (Worker* const worker = any_worker(&Worker::is_idle)) dismiss(*worker);
}

void Crew::dismiss(Worker& worker) {
  for (const auto& [tag, hold] : worker.held) ledger_.loosen(hold);
  rig_.close(worker.id);
  workers_.erase(routing::ConnectionId{worker.id});
}

void Crew::dismiss_all() {
  while (!workers_.empty()) dismiss(workers_.begin()->second);
}

Command Crew::new_job(Worker& worker, const std::string& queue, const std::string& key) {
  Job job{.id = ledger_.next_id(), .key = key, .publisher = worker.id};
  job.traits.persistent = random_.percent(habits_.percent_persistent);
  job.traits.priority = random_.below(5);
  if (random_.percent(habits_.percent_delayed)) job.traits.delay = 1ms * random_.below(300);
  if (random_.percent(habits_.percent_with_ttl)) job.traits.ttl = 50ms * random_.below(8);
  if (random_.percent(85)) job.group = fmt::format("g{}", random_.below(habits_.groups));

  Letter letter{.id = job.id, .traits = job.traits, .key = queue};
  letter.size =
      random_.percent(3) ? amqp::large_body_size : random_.one_of<std::size_t>({8, 8, 200, 3000});
  if (!job.group.empty()) letter.headers.add_text("x-group-id", job.group);
  if (!key.empty()) {
    random_.percent(50) ? letter.headers.add_text("x-deduplication-header", key)
                        : letter.headers.add_integer("x-deduplication-header", std::stoll(key));
  }
  worker.unconfirmed[++worker.published] = job.id;
  if (worker.is_transactional && plans_.at(queue).refuses()) worker.commit_may_fail = true;
  ledger_.published(std::move(job), queue);
  return {1, letter.to_publish(/*mandatory=*/false)};
}

void Crew::publish() {
  Worker* const worker =
      any_worker([](const Worker& one) { return one.publishes && !one.awaits_reply; });
  if (worker == nullptr) return hire();
  std::vector<Command> commands;
  const std::size_t most = random_.percent(10) ? habits_.largest_burst : 2;
  for (std::size_t count = 1 + random_.below(most); count > 0; --count) {
    const std::string queue = any_work_queue();
    commands.push_back(new_job(*worker, queue, any_key()));
  }
  if (!worker->is_transactional) return send(*worker, std::move(commands));
  finish_transaction(*worker, std::move(commands), /*commits=*/random_.percent(90));
}

void Crew::publish_twice() {
  const std::string key = std::to_string(habits_.keys + random_.below(1000));
  Worker& first = hire({.queue = "work", .publishes = true});
  Worker& second = hire({.queue = "work", .publishes = true});
  send(first, {new_job(first, "work", key)});
  send(second, {new_job(second, "work", key)});
  work_until([&] { return first.is_idle() || second.is_idle(); });
}

void Crew::finish_transaction(Worker& worker, std::vector<Command> commands, bool commits) {
  commands.emplace_back(1, commits ? request(amqp::TxCommit{}) : request(amqp::TxRollback{}));
  worker.awaits_reply = true;
  // A commit that fails requeues them some time before the channel is seen to close.
  if (worker.commit_may_fail) {
    for (const auto& [tag, hold] : worker.held) ledger_.loosen(hold);
  }
  send(worker, std::move(commands));
}

void Crew::get() {
  Worker* const worker = any_worker([](const Worker& one) { return one.is_idle(); });
  if (worker == nullptr) return;
  worker->awaits_reply = true;
  send(*worker, {{1, request(amqp::BasicGet{worker->queue, worker->no_ack})}});
}

void Crew::settle(Outcome outcome) {
  Worker* const worker =
      any_worker([](const Worker& one) { return one.is_idle() && !one.held.empty(); });
  if (worker == nullptr) return;
  const routing::DeliveryTag tag = random_.place_in(worker->held)->first;
  settle(*worker, tag, outcome, /*publishes=*/random_.percent(50));
}

void Crew::settle(Worker& worker, routing::DeliveryTag tag, Outcome outcome, bool publishes) {
  const Hold hold = worker.held.extract(tag).mapped();
  const bool was_held = ledger_.loosen(hold);
  ledger_.may_settle(hold, outcome);
  std::vector<Command> commands{{1, routing::Settle{tag, false, outcome}}};
  if (!worker.is_transactional) {
    if (was_held) ledger_.settled(hold, outcome, /*is_committed=*/false);
    return send(worker, std::move(commands));
  }
  if (was_held) worker.committing.push_back({hold, outcome});
  if (publishes) commands.push_back(new_job(worker, "work", any_key()));
  finish_transaction(worker, std::move(commands), /*commits=*/true);
}

bool Crew::acknowledge_all() {
  bool has_acknowledged = false;
  for (auto& [id, worker] : workers_) {
    for (; !worker.held.empty(); has_acknowledged = true) {
      settle(worker, worker.held.begin()->first, Outcome::ack, /*publishes=*/false);
    }
  }
  return has_acknowledged;
}

Event Crew::call(const routing::Request& method) {
  reply_.reset();
  caller_ = rig_.connect();
  rig_.send(caller_, {{1, request(amqp::ChannelOpen{})}, {1, method}});
  testbed_.run_host(/*rests=*/false);
  work_until([this] { return reply_.has_value(); });
  rig_.close(std::exchange(caller_, {}));
  expect(!reply_->is<amqp::ChannelClose>(), "a method is refused");
  return *reply_;
}

void Crew::check_all_are_answered() const {
  for (const auto& [id, worker] : workers_) expect(worker.is_idle(), "a worker waits for ever");
}

bool Crew::has_free_consumer(const std::string& queue) const {
  return std::ranges::any_of(workers_, [&](const auto& entry) {
    const Worker& worker = entry.second;
    const bool may_be_paused =
        plans_.at(queue).visibility_timeout && worker.held.size() > routing::Silence::free_rounds;
    return worker.consumes && worker.queue == queue && !may_be_paused &&
           (worker.prefetch == 0 || worker.held.size() < worker.prefetch);
  });
}

// A turn's output does not tell the order among connections. So a queue has one no-ack worker at
// most, and its deliveries count as the first, since any other would have held up their group.
void Crew::receive_all() {
  std::vector<Event> events = std::exchange(rig_.events, {});
  std::ranges::stable_partition(events, [this](const Event& event) {
    const auto worker = workers_.find(event.connection);
    return worker != workers_.end() && worker->second.no_ack;
  });
  for (const Event& event : events) receive(event);
}

void Crew::receive(const Event& event) {
  if (event.connection == caller_ && !event.is<amqp::ChannelOpenOk>()) reply_ = event;
  const auto found = workers_.find(event.connection);
  if (found == workers_.end()) {
    expect(!event.message, "a message goes to a client that has left");
    return;
  }
  Worker& worker = found->second;
  if (event.is<amqp::BasicDeliver>()) {
    const auto method = event.as<amqp::BasicDeliver>();
    receive_delivery(worker, method.delivery_tag, method.redelivered, *event.message);
  } else if (event.is<amqp::BasicGetOk>()) {
    const auto method = event.as<amqp::BasicGetOk>();
    receive_delivery(worker, method.delivery_tag, method.redelivered, *event.message);
    worker.awaits_reply = false;
  } else if (event.is<amqp::BasicGetEmpty>()) {
    worker.awaits_reply = false;
  } else if (event.is<amqp::BasicAck>()) {
    const auto method = event.as<amqp::BasicAck>();
    receive_answer(worker, method.delivery_tag, method.multiple, Intake::open);
  } else if (event.is<amqp::BasicNack>()) {
    const auto method = event.as<amqp::BasicNack>();
    receive_answer(worker, method.delivery_tag, method.multiple, Intake::refused);
  } else if (event.is<amqp::TxCommitOk>() || event.is<amqp::TxRollbackOk>()) {
    receive_answer(worker, UINT64_MAX, true,
                   event.is<amqp::TxCommitOk>() ? Intake::open : Intake::undone);
    for (const auto& [hold, outcome] : std::exchange(worker.committing, {})) {
      ledger_.settled(hold, outcome, /*is_committed=*/true);
    }
    worker.awaits_reply = worker.commit_may_fail = false;
  } else if (event.is<amqp::BasicCancel>()) {
    worker.consumes = false;
  } else if (event.is<amqp::ChannelClose>()) {
    // A get can meet the deletion of its queue.
    const auto close = event.as<amqp::ChannelClose>();
    expect(close.reply_code == (worker.commit_may_fail ? 406 : 404), "{}", close.reply_text);
    receive_answer(worker, UINT64_MAX, true, Intake::undone);
    workers_.erase(found);
  }
}

void Crew::receive_delivery(Worker& worker, routing::DeliveryTag tag, bool redelivered,
                            const amqp::Message& message) {
  const Hold hold = ledger_.delivered(worker.queue, message, redelivered, worker.no_ack);
  if (!worker.no_ack) worker.held[tag] = hold;
  if (worker.commit_may_fail) ledger_.loosen(hold);
}

// `intake` is `open` for a confirm.
void Crew::receive_answer(Worker& worker, std::uint64_t through, bool multiple, Intake intake) {
  std::erase_if(worker.unconfirmed, [&](const auto& entry) {
    const auto [number, job] = entry;
    if (multiple ? number > through : number != through) return false;
    intake == Intake::open ? ledger_.confirmed(job) : ledger_.turned_down(job, intake);
    return true;
  });
}

}  // namespace tests::simulation::jobs
