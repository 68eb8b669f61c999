#include "routing/virtual_host.hpp"

#include <algorithm>
#include <list>
#include <map>

#include "routing/client/client.hpp"
#include "routing/client/throttle.hpp"
#include "routing/management/walker.hpp"
#include "routing/rules/policy_sweep.hpp"

namespace routing {
namespace {

// A few milliseconds' worth of expiry or dead-lettering.
constexpr std::int64_t fuel_per_turn = 4096;
constexpr int alarms_per_turn = 1024;
// The wall clock can jump, so a wait for it is checked this often.
constexpr Duration longest_wall_wait = std::chrono::seconds{1};

}  // namespace

class VirtualHost::State {
 public:
  State(Settings settings, Recovered&& recovered, Now now)
      : host(std::move(settings), std::move(recovered), now), context(host.context) {
    context.fuel = fuel_per_turn;
  }

  void handle(Input&& input);
  Duration finish_turn(Effects& out);

  Host host;
  Context& context;
  std::map<ConnectionId, Client> clients;
  std::list<Walker> walkers;
  Throttle throttle{context, clients};
  amqp::Error stop_reason = amqp::shutdown_error();
  PolicySweep policy_sweep{context, host.topology, [this] {
                             for (auto& [id, client] : clients) client.review_timeouts();
                           }};
  Chore dismantling{context, [this] {
                      if (host.topology.delete_any()) return true;
                      context.journal.record(Space::durable, ForgetHost{});
                      return false;
                    }};

 private:
  void admit(ConnectionId id, const ClientInfo& info);
  void run_due_work();
  std::optional<Changes> cut_if_due();
  void collect(ConnectionId id);
  Duration time_to_next_turn();

  TaskList collectors_;
  std::vector<Output>* outputs_ = nullptr;  // While the collectors run.
};

void VirtualHost::State::handle(Input&& input) {
  const ConnectionId id = input.connection;
  if (input.opening) admit(id, *input.opening);
  const auto client = clients.find(id);
  if (client == clients.end()) return;

  const Throttle::Watch watch = throttle.watch(input);
  client->second.handle(std::move(input));
  host.catch_up();
  throttle.note(watch);
}

void VirtualHost::State::admit(ConnectionId id, const ClientInfo& info) {
  Client& client = clients.try_emplace(id, host, id, info, collectors_, [this, id] { collect(id); })
                       .first->second;
  if (context.stopping) client.fail(stop_reason, amqp::MethodId::none);
}

Duration VirtualHost::State::finish_turn(Effects& out) {
  run_due_work();
  if (auto changes = cut_if_due()) out.changes = std::move(changes);
  context.journal.take_reads(out.reads);
  throttle.regulate();

  outputs_ = &out.outputs;
  collectors_.run_all();
  for (std::string& warning : context.warnings) out.warnings.push_back(std::move(warning));
  context.warnings.clear();
  context.fuel = fuel_per_turn;
  context.buffers_are_short = context.allowances().buffers.is_half_used();
  return time_to_next_turn();
}

void VirtualHost::State::run_due_work() {
  for (int rung = 0; rung < alarms_per_turn; ++rung) {
    if (!context.timeouts.ring_one(context.now.steady) &&
        !context.deadlines.ring_one(context.now.wall)) {
      break;
    }
  }
  do {
    context.client_work.run_all();
    host.catch_up();
  } while (!context.client_work.empty());
}

std::optional<Changes> VirtualHost::State::cut_if_due() {
  Journal& journal = context.journal;
  const bool evicts = context.memory.exceeded() && journal.has_room_for_batch();
  const auto due = journal.cut_due(context.now.steady);
  if (!evicts && (!due || *due > context.now.steady)) return std::nullopt;

  journal.run_writers();
  if (evicts) context.memory.make_room();
  return journal.cut();
}

void VirtualHost::State::collect(ConnectionId id) {
  if (outputs_->emplace_back(clients.at(id).take_output()).farewell) clients.erase(id);
}

Duration VirtualHost::State::time_to_next_turn() {
  Journal& journal = context.journal;
  if (!context.queue_work.empty() || !context.client_work.empty() || throttle.can_release() ||
      (context.memory.exceeded() && journal.has_room_for_batch())) {
    return {};
  }

  const Now now = context.now;
  Duration wait = forever;
  for (const auto due : {context.timeouts.next(), journal.cut_due(now.steady)}) {
    if (due) wait = std::min(wait, *due - now.steady);
  }
  if (const auto due = context.deadlines.next()) {
    wait = std::min({wait, *due - now.wall, longest_wall_wait});
  }
  return std::max(wait, Duration{});
}

VirtualHost::VirtualHost(Settings settings, Recovered&& recovered, Now now)
    : state_(std::make_unique<State>(std::move(settings), std::move(recovered), now)) {}

VirtualHost::~VirtualHost() = default;

void VirtualHost::handle(Input&& input, Now now) {
  state_->context.now = now;
  state_->handle(std::move(input));
}

void VirtualHost::committed(CommitId through, Now now) {
  state_->context.now = now;
  state_->context.journal.committed(through);
}

void VirtualHost::loaded(Page&& page, Now now) {
  state_->context.now = now;
  state_->context.journal.read_finished();
  const auto& queues = state_->host.topology.queues();
  if (const auto queue = queues.find(page.read.queue); queue != queues.end()) {
    queue->second->accept(std::move(page));
  }
}

Duration VirtualHost::finish_turn(Now now, Effects& out) {
  state_->context.now = now;
  return state_->finish_turn(out);
}

void VirtualHost::stop(const amqp::Error& reason, Now now) {
  Context& context = state_->context;
  context.now = now;
  context.stopping = true;
  state_->stop_reason = reason;
  for (auto& [id, client] : state_->clients) client.fail(reason, amqp::MethodId::none);
  while (!state_->walkers.empty()) state_->walkers.front().end(reason);
  for (const auto& [id, queue] : state_->host.topology.queues()) queue->record_deliveries();
  flush();
}

bool VirtualHost::has_stopped() const {
  const Context& context = state_->context;
  return context.stopping && state_->clients.empty() &&
         context.journal.is_committed(context.journal.last_durable());
}

void VirtualHost::dismantle() { state_->dismantling.start(); }

void VirtualHost::set_rules(Rules rules) {
  state_->context.settings.rules = std::move(rules);
  state_->policy_sweep.start();
}

void VirtualHost::update_grants(const Grants& changes) {
  Grants& grants = state_->host.grants;
  for (const auto& [user, grant] : changes) {
    grant ? void(grants[user] = grant) : void(grants.erase(user));
  }
  for (auto& [id, client] : state_->clients) {
    if (changes.contains(client.user())) client.renew_grant();
  }
}

void VirtualHost::close_connection(ConnectionId id, const amqp::Error& reason) {
  const auto client = state_->clients.find(id);
  if (client != state_->clients.end()) client->second.fail(reason, amqp::MethodId::none);
}

void VirtualHost::close_connections_of(std::string_view user, const amqp::Error& reason) {
  for (auto& [id, client] : state_->clients) {
    if (client.user() == user) client.fail(reason, amqp::MethodId::none);
  }
}

void VirtualHost::set_frozen(bool frozen) {
  Context& context = state_->context;
  context.frozen = frozen;
  if (!frozen) context.client_work.take_all_from(context.waiting_for_thaw);
}

bool VirtualHost::check_some(Import& import) const { return import.check_some(state_->host); }

bool VirtualHost::apply_some(Import& import) { return import.apply_some(state_->host); }

void VirtualHost::advance(std::shared_ptr<Walk> walk) {
  walk->slice_is_over = false;
  std::list<Walker>& walkers = state_->walkers;
  const auto forget = [&walkers](const Walker& ended) {
    walkers.remove_if([&](const Walker& walker) { return &walker == &ended; });
  };
  walkers.emplace_back(state_->host, std::move(walk), forget).run();
}

amqp::Result<bool> VirtualHost::carry_out(const CursorOrder& order) {
  return routing::carry_out(state_->host, order);
}

amqp::Result<bool> VirtualHost::is_under_way(const CursorOrder& order) const {
  return routing::is_under_way(state_->host, order);
}

CommitId VirtualHost::flush() {
  Journal& journal = state_->context.journal;
  journal.hurry(journal.last_durable());
  return journal.last_durable();
}

bool VirtualHost::is_committed(CommitId id) const {
  return state_->context.journal.is_committed(id);
}

bool VirtualHost::has_chores() const {
  return state_->policy_sweep.is_running() || state_->dismantling.is_running();
}

void VirtualHost::set_time(Now now) { state_->context.now = now; }

Inspector VirtualHost::inspect() { return {state_->host, state_->clients}; }

VirtualHost::Memory VirtualHost::memory_used() const {
  return {state_->context.memory.used(), state_->context.journal.waiting_bytes()};
}

bool VirtualHost::is_backed_up() const { return state_->throttle.is_backed_up(); }

void VirtualHost::set_memory_limits(Memory limits) {
  state_->context.memory.set_limit(limits.messages);
  state_->context.journal.set_limit(limits.writes);
}

}  // namespace routing
