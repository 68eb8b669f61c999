#include "tests/unit/rig.hpp"

#include <algorithm>

namespace tests {

using routing::ConnectionId;

Rig::Rig(routing::Settings settings, const Disk::Adjust& adjust)
    : disk(adjust), settings_(std::move(settings)) {
  restart();
}

routing::VirtualHost& Rig::stirred_host() {
  next_turn_ = now_.steady;
  host_->set_time(now_);
  return *host_;
}

ConnectionId Rig::connect() {
  const ConnectionId id{++last_connection_};
  peers.try_emplace(id);
  stirred_host().handle({id, routing::ClientInfo{100, true, true}}, now_);
  return id;
}

void Rig::send(ConnectionId connection, std::vector<routing::Command> commands) {
  stirred_host().handle({.connection = connection, .commands = std::move(commands)}, now_);
}

void Rig::close(ConnectionId connection) {
  stirred_host().handle(
      {.connection = connection, .farewell = amqp::encode_method(amqp::ConnectionCloseOk{})}, now_);
}

bool Rig::turn() {
  if (now_.steady < next_turn_) return false;
  routing::Effects effects;
  const routing::Duration wait = host_->finish_turn(now_, effects);
  next_turn_ = wait == routing::forever ? routing::SteadyTime::max() : now_.steady + wait;

  for (const std::string& warning : effects.warnings) {
    expect(warning.starts_with("dropped a dead letter"), "warning: {}", warning);
  }
  reads_.insert(reads_.end(), effects.reads.begin(), effects.reads.end());
  for (const routing::Output& output : effects.outputs) receive(output);
  if (effects.changes) {
    expect(effects.changes->id == open_batch(), "batches are out of order");
    last_cut_ = effects.changes->id;
    batches_.push_back({host_id, std::move(*effects.changes)});
    on_batch(last_cut_);
  }
  return true;
}

void Rig::receive(const routing::Output& output) {
  Peer& peer = peers.at(output.connection);
  peer.throttled = output.throttled;
  peer.unread += output.weight;
  for (const auto& effect : output.effects) {
    if (const auto* sent = std::get_if<routing::Send>(&effect)) {
      on_event({output.connection, sent->channel, sent->payload, sent->content});
      continue;
    }
    const auto& delivery = std::get<routing::Deliver>(effect);
    const amqp::BasicDeliver method{output.consumer_tags.at(delivery.consumer), delivery.tag,
                                    delivery.redelivered};
    on_event({output.connection, delivery.channel, amqp::encode_method(method), delivery.message,
              delivery.offset});
  }
  if (output.farewell) on_event({output.connection, 0, *output.farewell, {}});
}

void Rig::pass(routing::Duration time) {
  now_.steady += time;
  now_.wall += time;
}

void Rig::move_wall_clock(routing::Duration jump) {
  now_.wall += jump;
  stirred_host();
}

void Rig::set_rules(const routing::Rules& rules) {
  settings_.rules = rules;
  stirred_host().set_rules(rules);
}

bool Rig::write_batches(std::size_t most) {
  std::vector<storage::HostChanges> group;
  for (; !batches_.empty() && group.size() < most; batches_.pop_front()) {
    group.push_back(std::move(batches_.front()));
  }
  if (group.empty()) return false;
  disk.engine().commit(group);
  last_written_ = group.back().changes.id;
  return true;
}

bool Rig::report_commit() {
  if (std::exchange(last_reported_, last_written_) == last_written_) return false;
  stirred_host().committed(last_written_, now_);
  return true;
}

bool Rig::run_read() {
  if (reads_.empty()) return false;
  pages_.push_back(disk.engine().read(host_id, reads_.front()));
  reads_.pop_front();
  return true;
}

bool Rig::deliver_page() {
  if (pages_.empty()) return false;
  stirred_host().loaded(std::move(pages_.front()), now_);
  pages_.pop_front();
  return true;
}

bool Rig::sweep() {
  if (!disk.engine().has_sweeping()) return false;
  disk.engine().sweep();
  return true;
}

bool Rig::read_socket(ConnectionId connection) {
  const std::size_t written = std::exchange(peers.at(connection).unread, 0);
  if (written > 0) stirred_host().handle({.connection = connection, .written = written}, now_);
  return written > 0;
}

void Rig::settle() { run_until_idle(true); }
void Rig::settle_without_disk() { run_until_idle(false); }

void Rig::run_until_idle(bool with_disk) {
  constexpr int most_steps = 200'000;
  const auto step_disk = [&] {
    return write_batches() || report_commit() || run_read() || deliver_page();
  };
  const auto step_socket = [&](const auto& peer) {
    return peer.second.reads && read_socket(peer.first);
  };
  for (int steps = 0;
       turn() || (with_disk && step_disk()) || std::ranges::any_of(peers, step_socket); ++steps) {
    expect(steps < most_steps, "the host never comes to rest");
  }
}

void Rig::stop() {
  stirred_host().stop(amqp::shutdown_error(), now_);
  while (!host_->has_stopped()) {
    expect(turn() || write_batches() || report_commit(), "the host does not stop");
  }
}

void Rig::restart() {
  host_.reset();
  batches_.clear();
  reads_.clear();
  pages_.clear();
  peers.clear();
  last_cut_ = last_written_ = last_reported_ = {};
  disk.close();
  host_ = std::make_unique<routing::VirtualHost>(settings_, disk.engine().recover(host_id), now_);
  host_->update_grants({{"", routing::Grant::everything()}});
  next_turn_ = now_.steady;
  for (const std::string& warning : disk.warnings) expect(false, "warning: {}", warning);
}

routing::QueueReport Rig::report(std::string_view queue) const {
  if (auto found = host_->inspect().queue(queue)) return std::move(*found);
  throw std::logic_error(fmt::format("there is no queue '{}'", queue));
}

}  // namespace tests
