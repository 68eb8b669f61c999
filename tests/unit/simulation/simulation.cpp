#include "tests/unit/simulation/simulation.hpp"

#include <algorithm>

namespace tests::simulation {

Simulation::Simulation(Random& random, const routing::Settings& settings, std::size_t store_memory,
                       Totals& totals)
    : Testbed(random, settings, store_memory, totals),
      totals_(totals),
      budgets_{settings.message_memory, settings.write_memory} {
  rig_.on_event = [this](const Event& event) {
    model.receive(event);
    if (event.is<amqp::BasicAck>()) ++totals_.confirms;
    if (event.is<amqp::BasicDeliver>() || event.is<amqp::BasicGetOk>()) {
      ++totals_.deliveries;
      const auto headers = amqp::Properties::of(event.message->properties()).header_fields();
      if (headers.find("x-death")) ++totals_.dead_letters;
    }
    if (event.is<amqp::ChannelClose>())
      unanswered_closes_.emplace_back(event.connection, event.channel);
  };
}

void Simulation::step(const std::function<void()>& command, bool rests) {
  ++totals_.commands;
  for (const auto& [connection, channel] : std::exchange(unanswered_closes_, {})) {
    rig_.send(connection, {{channel, request(amqp::ChannelCloseOk{})}});
  }
  model.history.begin_command();
  command();
  rests = rests || model.has_work();
  run_host(rests);
  model.draw_consequences();
  model.check_state();
  totals_.releases += std::exchange(model.releases, 0);
  totals_.lapses += std::exchange(model.lapses, 0);
  if (rests) model.check_rest();
}

bool Simulation::step_store() {
  bool has_stepped = false;
  step([&] { has_stepped = run_store(); });
  return has_stepped;
}

void Simulation::come_to_rest() {
  step([] {}, /*rests=*/true);
}

void Simulation::reclaim_space() {
  on_machine(Phase::reclaim, [this] { rig_.disk.engine().reclaim_space(); });
}

Channel& Simulation::open(routing::ConnectionId connection) {
  step([&] {
    model.open(connection, ++last_channel_);
    rig_.send(connection, {{last_channel_, request(amqp::ChannelOpen{})}});
  });
  return model.channels.back();
}

void Simulation::disconnect(routing::ConnectionId connection) {
  // The host would put it off until the replies are sent.
  if (std::ranges::any_of(model.channels, [&](const Channel& channel) {
        return channel.connection == connection && !channel.takes_commands();
      })) {
    come_to_rest();
  }
  step([&] {
    model.disconnect(connection);
    rig_.close(connection);
  });
}

void Simulation::publish(Channel& channel, const Letter& letter, bool mandatory) {
  const routing::VirtualHost::Memory used = rig_.stirred_host().memory_used();
  const bool may_be_put_off = used.messages > budgets_.messages || used.writes > budgets_.writes;
  step(
      [&] {
        model.command(channel, letter, mandatory);
        rig_.send(channel.connection, {{channel.number, letter.to_publish(mandatory)}});
      },
      /*rests=*/may_be_put_off);
}

void Simulation::settle(Channel& channel, const routing::Settle& settle) {
  step([&] {
    model.command(channel, settle);
    rig_.send(channel.connection, {{channel.number, settle}});
  });
}

void Simulation::extend(Channel& channel, const Extension& extension) {
  const amqp::FieldTable headers =
      amqp::FieldTable{}
          .add_integer("x-delivery-tag", static_cast<std::int64_t>(extension.tag))
          .add_integer("x-visibility-timeout", extension.time.count());
  step(
      [&] {
        model.command(channel, extension);
        rig_.send(
            channel.connection,
            {{channel.number, tests::publish({"", "amq.leveret.extend"}, "", {}, headers.view())}});
      },
      /*rests=*/true);
}

void Simulation::set_policies(const Policies& policies) {
  step([&] {
    model.follow(policies);
    set_rules(policies);
  });
}

void Simulation::pass(routing::Duration steady, routing::Duration wall, const Timer* rings) {
  step([&] {
    rig_.pass(steady);
    if (wall != steady) rig_.move_wall_clock(wall - steady);
    if (rings == nullptr) return;
    model.ring(*rings);
    ++totals_.time_outs;
  });
}

void Simulation::stop_and_start(routing::Duration downtime) {
  come_to_rest();
  model.history.begin_command();
  model.stop();
  rig_.stirred_host().stop(amqp::shutdown_error(), {rig_.steady_now(), rig_.now()});
  run_host(/*rests=*/true);
  model.check_rest();
  model.history.promise(model.history.now());
  // A fault that has not stopped the store must not reach into its next life.
  if (machine.is_struck()) throw Down{};
  rig_.disk.close();
  rig_.pass(downtime);
  start(/*crashed=*/false);
}

void Simulation::recover(routing::Duration downtime, const std::function<void()>& before_try) {
  model.draw_consequences();
  rig_.disk.close();
  machine.boot();
  rig_.pass(downtime);
  before_try();
  start(/*crashed=*/true);
}

void Simulation::start(bool crashed) {
  unanswered_closes_.clear();
  start_host();
  model.restart(read_store(), crashed);
  run_host(/*rests=*/true);
  model.draw_consequences();
  model.check_state();
}

// As docs/storage.md says that a queue's messages are listed.
Found Simulation::read_store() {
  const storage::Engine& engine = rig_.disk.engine();
  Found found{engine.recover(host_id)};
  for (const routing::LaneSummary& lane : found.recovered.lanes) {
    const auto queue =
        std::ranges::find(found.recovered.queues, lane.queue, &routing::QueueDefinition::id);
    std::vector<routing::SequenceRange> gaps = lane.holes;
    gaps.push_back({lane.next, lane.next});
    routing::Sequence from = lane.head;
    for (const routing::SequenceRange gap : gaps) {
      const routing::Read read{lane.queue, routing::ReadRange{lane.lane, {from, gap.from}},
                               SIZE_MAX};
      from = std::max(from, gap.to);
      for (const routing::LoadedChunk& chunk : engine.read(host_id, read).chunks) {
        for (const routing::Slot& slot : chunk.slots) {
          if (slot.state == routing::SlotState::settled) continue;
          const std::string identity = identity_of(*slot.message);
          expect(
              found.messages.try_emplace({queue->name, identity}, Found::Message{slot, lane.lane})
                  .second,
              "{}: message {} is stored twice", queue->name, identity);
        }
      }
    }
  }
  return found;
}

}  // namespace tests::simulation
