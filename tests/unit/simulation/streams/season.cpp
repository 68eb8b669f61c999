#include "tests/unit/simulation/streams/season.hpp"

#include "storage/check/survey.hpp"

namespace tests::simulation::streams {

using namespace std::chrono_literals;

Season::Season(Random& random, Hazards hazards, Counts& counts, Mishaps& mishaps)
    : random_(random),
      hazards_(std::move(hazards)),
      counts_(counts),
      testbed_(random, any_settings(random, routing::longest_ttl), hazards_.store_memory, mishaps) {
  add_steps();
}

void Season::add_steps() {
  using routing::Outcome;
  steps_.add({30, 80}, [this] { publish_some(); });
  steps_.add({10, 20}, [this] { audience_.join(); });
  steps_.add({0, 4, 10}, [this] { audience_.cancel(); });
  steps_.add({4, 10}, [this] { audience_.leave(); });
  steps_.add({30, 150}, [this] { audience_.settle(Outcome::ack); });
  steps_.add({0, 10}, [this] { audience_.settle(Outcome::reject); });
  steps_.add({0, 10, 30}, [this] { audience_.settle(Outcome::requeue); });
  steps_.add({0, 10}, [this] { audience_.acknowledge_all(); });
  steps_.add({0, 0, 2, 4}, [this] { change_policy(); });
  steps_.add({0, 3}, [this] { reset_cursor(); });
  steps_.add({1, 4}, [this] { audit(); });

  steps_.add({60, 200, 400}, [this] { testbed_.run_store(); });
  steps_.add({2, 20}, [this] { testbed_.run_host(/*rests=*/true); });
  steps_.add({10, 40}, [this] { rig_.pass(1ms * random_.below(random_.one_of({60, 600, 4000}))); });
  steps_.add({1, 3, 6}, [this] { strike(); });
  steps_.add({0, 1}, [this] {
    rig_.stirred_host().stop(amqp::shutdown_error(), {rig_.steady_now(), rig_.now()});
    testbed_.run_host(/*rests=*/true);
    throw Testbed::Down{};
  });
}

void Season::run(int step_count) {
  rig_.on_event = [this](const Event& event) { receive(event); };
  declare();
  const auto take_step = [this] {
    steps_.take_any();
    chronicle_.observe();
    testbed_.run_host(/*rests=*/false);
  };
  testbed_.take_steps(step_count, hazards_, take_step, [this] { recover(); });
  finish();
}

void Season::declare() {
  open_publisher();
  auto arguments = amqp::FieldTable{}.add_text("x-queue-type", "stream");
  const auto declare_one = [&](const char* name) {
    rig_.send(
        publisher_,
        {{1, request(amqp::QueueDeclare{.queue = name, .durable = true, .arguments = arguments})}});
  };
  declare_one(copier_name);
  if (compacts_) {
    arguments.add_text("x-stream-compaction-key", "key");
    arguments.add_integer("x-stream-tombstone-ttl", tombstone_ttl_ / 1ms);
  }
  declare_one(log_name);
  testbed_.run_host(/*rests=*/true);
  testbed_.after_turn = [this] {
    chronicle_.observe();
    audience_.check_cursors();
  };
}

void Season::open_publisher() {
  publisher_ = rig_.connect();
  first_published_ = chronicle_.sent_end();
  rig_.send(publisher_, {{1, request(amqp::ChannelOpen{})}, {1, request(amqp::ConfirmSelect{})}});
}

void Season::publish_some() {
  if (rig_.peers.at(publisher_).throttled) return;
  std::vector<routing::Command> commands;
  for (auto left = random_.percent(2) ? 300 : 1 + random_.below(6); left > 0; --left) {
    Entry entry{.colour = random_.one_of({"red", "blue", ""})};
    amqp::FieldTable headers;
    headers.add_integer("serial", static_cast<std::int64_t>(++serial_));
    if (!entry.colour.empty()) headers.add_text("x-stream-filter-value", entry.colour);
    if (compacts_ && random_.percent(90)) {
      entry.key = std::to_string(random_.below(key_count_));
      headers.add_text("key", entry.key);
    }
    const std::size_t size = random_.below(200) == 0 ? amqp::large_body_size
                                                     : random_.one_of<std::size_t>({0, 8, 8, 300});
    const routing::Publish one =
        publish({"", log_name}, std::string(size, 'x'), {}, headers.view());
    entry.message = one.message;
    chronicle_.sent(std::move(entry));
    commands.emplace_back(1, one);
  }
  rig_.send(publisher_, std::move(commands));
}

void Season::receive(const Event& event) {
  if (event.connection != publisher_) {
    if (event.is<amqp::BasicDeliver>()) chronicle_.observe();
    return audience_.receive(event);
  }
  expect(!event.is<amqp::ChannelClose>() && !event.is<amqp::BasicNack>(), "a publish is refused");
  if (event.is<amqp::BasicAck>()) {
    chronicle_.promised(first_published_ + event.as<amqp::BasicAck>().delivery_tag);
  }
}

void Season::change_policy() {
  Retention retention;
  amqp::FieldTable definition;
  if (random_.percent(50)) {
    const int seconds = random_.one_of({2, 20});
    retention.max_age = 1s * seconds;
    definition.add_text("max-age", fmt::format("{}s", seconds));
  }
  if (random_.percent(50)) {
    retention.max_weight = random_.one_of({0, 2000, 50'000});
    definition.add_integer("max-length-bytes", static_cast<std::int64_t>(retention.max_weight));
  }
  chronicle_.set_retention(retention);
  testbed_.set_rules({{log_name, definition}});
}

void Season::reset_cursor() {
  // So that all that is held was delivered before the reset.
  testbed_.run_host(/*rests=*/true);
  const routing::CursorOrder order = audience_.begin_reset();
  expect(!rig_.stirred_host().carry_out(order).failure(), "a reset is refused");
  testbed_.run_host(/*rests=*/true);
  expect(!*rig_.stirred_host().is_under_way(order), "a reset never ends");
  audience_.end_reset(order);
}

void Season::rest() {
  testbed_.run_host(/*rests=*/true);
  rig_.stirred_host().flush();
  testbed_.run_host(/*rests=*/true);
}

std::vector<routing::FoundMessage> Season::browse(const std::string& name) {
  const auto walk = std::make_shared<routing::Walk>(routing::Walk{.queue = name});
  while (!walk->is_through) {
    rig_.stirred_host().advance(walk);
    testbed_.run_host(/*rests=*/true);
    expect(walk->slice_is_over && !walk->failure, "a browse fails or hangs");
  }
  return std::move(walk->found);
}

void Season::audit() {
  for (int round = 0; round < 5; ++round) {
    rest();
    rig_.pass(1001ms);
  }
  rest();
  audience_.note_cursors_on_disk();
  chronicle_.promised(chronicle_.sent_end());
  chronicle_.audit(browse(log_name), audience_.slowest());
  audience_.check_copies(browse(copier_name));
  ++counts_.audits;
}

void Season::strike() {
  const Phase phase = *random_.place_in(hazards_.phases);
  if (phase != Phase::idle) return testbed_.plan_fault(hazards_, phase);
  testbed_.machine.strike_now(hazards_.faults.front());
  throw Testbed::Down{};
}

void Season::recover() {
  rig_.disk.close();
  testbed_.machine.boot();
  rig_.pass(1ms * random_.below(3000));
  testbed_.start_host();
  chronicle_.restarted();
  audience_.restarted();
  open_publisher();
  if (random_.percent(30)) audience_.check_copies(browse(copier_name));
}

void Season::finish() {
  do {
    rig_.pass(4s);
    rest();
  } while (audience_.acknowledge_all());
  audience_.check_that_all_have_caught_up();
  audit();

  rig_.disk.close();
  storage::check::Report report;
  {
    storage::check::Salvage store{rig_.disk.store_path().parent_path(), report};
    survey(store, [](storage::HostId) { return "/"; }, [](auto, const auto&) {}, report);
  }
  for (const std::string& finding : report.findings) expect(false, "check: {}", finding);

  testbed_.start_host();
  testbed_.after_turn = [] {};
  open_publisher();
  for (const char* const name : {log_name, copier_name}) {
    rig_.send(publisher_, {{1, request(amqp::QueueDelete{name})}});
  }
  testbed_.run_host(/*rests=*/true);
  testbed_.check_that_nothing_is_stored();
}

}  // namespace tests::simulation::streams
