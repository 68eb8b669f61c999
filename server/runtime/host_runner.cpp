#include "server/runtime/host_runner.hpp"

#include "amqp/method_codec.hpp"
#include "server/log.hpp"

namespace server {
namespace {

using routing::Duration;
using routing::VirtualHost;

// Deadlines that are closer together than this share a turn.
constexpr Duration shortest_wait = std::chrono::milliseconds{1};

// Set in the id of a client inside the broker.
constexpr std::uint64_t local_bit = 1ULL << 63U;

bool is_local(routing::ConnectionId id) {
  return (static_cast<std::uint64_t>(id) & local_bit) != 0;
}

routing::Now now() {
  return {time_point_cast<Duration>(std::chrono::steady_clock::now()),
          time_point_cast<Duration>(std::chrono::system_clock::now())};
}

}  // namespace

HostRunner::HostRunner(const Home& home, storage::HostId id, routing::Settings settings,
                       routing::Recovered&& recovered)
    : loops_(home.loops),
      loop_(loops_.at(static_cast<std::uint64_t>(id) - 1)),
      store_(home.store),
      message_memory_(home.message_memory),
      write_memory_(home.write_memory),
      intake_(home.intake),
      id_(id),
      name_(settings.name),
      host_(std::move(settings), std::move(recovered), now()),
      timer_(loop_.io()) {}

// Runs `step` on the host's loop, as part of a turn.
template <typename Step>
void HostRunner::run(Step step) {
  if (loop_.is_this_thread()) {
    step();
    schedule_turn();
  } else {
    loop_.post([self = shared_from_this(), step = std::move(step)]() mutable {
      step();
      self->schedule_turn();
    });
  }
}

void HostRunner::submit(routing::Input&& input) {
  // A small message takes about this much more as a command and a slot than on the wire.
  constexpr std::size_t overhead = 128;
  routing::Allowance::Claim claim{intake_};
  // Only publishers stop for this allowance, so others must not use it up.
  const auto is_publish = [](const routing::Command& command) {
    return std::holds_alternative<routing::Publish>(command.action);
  };
  if (std::ranges::any_of(input.commands, is_publish))
    claim.set(input.size + input.commands.size() * overhead);
  run([this, input = std::move(input), claim = std::move(claim)]() mutable {
    if (failure_) return;
    const std::size_t bytes = claim.bytes();
    claim.set(0);
    unabsorbed_.set(unabsorbed_.bytes() + bytes);
    host_.handle(std::move(input), now());
  });
}

void HostRunner::committed(routing::CommitId through) {
  run([this, through] { host_.committed(through, now()); });
}

void HostRunner::loaded(routing::Page&& page) {
  run([this, page = std::move(page)]() mutable { host_.loaded(std::move(page), now()); });
}

routing::ConnectionId HostRunner::attach(std::function<void(routing::Output&&)> receive) {
  static std::atomic<std::uint64_t> last_id{local_bit};
  const routing::ConnectionId id{++last_id};
  run([this, id, receive = std::move(receive)]() mutable {
    local_clients_[id] = std::move(receive);
  });
  return id;
}

void HostRunner::tell(std::function<void(VirtualHost&)> order) {
  run([this, order = std::move(order)] {
    host_.set_time(now());
    order(host_);
  });
}

void HostRunner::wait_until(std::function<bool(const VirtualHost&)> condition) {
  const Waiter waiter{std::move(condition), std::make_shared<std::promise<void>>()};
  std::future<void> met = waiter.met->get_future();
  run([this, waiter] { waiters_.push_back(waiter); });
  met.get();
}

void HostRunner::flush() {
  const routing::CommitId last = ask([](VirtualHost& host) { return host.flush(); });
  wait_until([last](const VirtualHost& host) { return host.is_committed(last); });
}

void HostRunner::begin_stop(const amqp::Error& reason) {
  run([this, reason] { host_.stop(reason, now()); });
}

void HostRunner::stop(const amqp::Error& reason) {
  begin_stop(reason);
  wait_until(&VirtualHost::has_stopped);
}

void HostRunner::wait_until_stopped_or_halted() {
  try {
    wait_until(&VirtualHost::has_stopped);
  } catch (const std::exception&) {
    return;  // Whoever halted it knows why.
  }
}

void HostRunner::halt(const std::exception_ptr& failure) {
  run([this, failure] { failure_ = failure; });
}

void HostRunner::fail_all_who_wait() {
  for (const Waiter& waiter : std::exchange(waiters_, {})) waiter.met->set_exception(failure_);
  const amqp::Error reason{amqp::ReplyCode::connection_forced,
                           "the store has failed; the request may or may not have taken effect"};
  for (const auto& [id, receive] : std::exchange(local_clients_, {})) {
    receive({.connection = id,
             .farewell = amqp::encode_close<amqp::ConnectionClose>(reason, amqp::MethodId::none)});
  }
}

void HostRunner::retire() {
  loop_.ask([this] {
    timer_.reset();
    message_memory_.report(0);
    write_memory_.report(0);
  });
}

// The turn ends behind whatever else is ready on the loop, which makes its batches larger the
// busier the loop is, and adds no delay when it is not.
void HostRunner::schedule_turn() {
  if (std::exchange(turn_is_scheduled_, true)) return;
  loop_.post([self = shared_from_this()] { self->finish_turn(); });
}

void HostRunner::finish_turn() {
  turn_is_scheduled_ = false;
  if (failure_) {
    fail_all_who_wait();
    return;
  }
  const bool has_retired = !timer_;
  if (!has_retired) host_.set_memory_limits({message_memory_.limit(), write_memory_.limit()});
  const Duration wait = host_.finish_turn(now(), effects_);

  // The disk first, so that it works while the sockets are written.
  if (!has_retired) {
    if (effects_.changes) store_.commit(id_, std::move(*effects_.changes));
    for (const routing::Read& read : effects_.reads) store_.read(id_, read);
  }
  effects_.changes.reset();
  effects_.reads.clear();
  send_outputs();
  for (const std::string& warning : effects_.warnings) log::at(log::Level::warning, "{}", warning);
  effects_.warnings.clear();

  if (has_retired) {
    unabsorbed_.set(0);
  } else {
    report_memory();
    wake_in(wait);
  }
  waiters_.remove_if([this](const Waiter& waiter) {
    if (!waiter.condition(host_)) return false;
    waiter.met->set_value();
    return true;
  });
}

void HostRunner::report_memory() {
  const VirtualHost::Memory used = host_.memory_used();
  message_memory_.report(used.messages);
  write_memory_.report(used.writes);
  // The host stops a publisher only after it has been read, which many at once would outrun.
  if (host_.is_backed_up()) return;
  const auto excess = [](std::size_t bytes, std::size_t limit) {
    return bytes - std::min(bytes, limit);
  };
  unabsorbed_.set(
      std::min(unabsorbed_.bytes(), std::max(excess(used.messages, message_memory_.limit()),
                                             excess(used.writes, write_memory_.limit()))));
}

void HostRunner::send_outputs() {
  const auto is_on = [this](const EventLoop& loop, const routing::Output& output) {
    return !is_local(output.connection) && &loops_.of(output.connection) == &loop;
  };
  for (const auto& loop : loops_) {
    if (loop.get() == &loop_) continue;
    std::vector<routing::Output> theirs;
    for (routing::Output& output : effects_.outputs) {
      if (is_on(*loop, output)) theirs.push_back(std::move(output));
    }
    if (theirs.empty()) continue;
    loop->post([&target = *loop, outputs = std::move(theirs)]() mutable {
      for (routing::Output& output : outputs) target.deliver(std::move(output));
    });
  }
  for (routing::Output& output : effects_.outputs) {
    if (is_on(loop_, output)) {
      loop_.deliver(std::move(output));
    } else if (const routing::ConnectionId id = output.connection; is_local(id)) {
      const bool is_last = output.farewell.has_value();
      local_clients_.at(id)(std::move(output));
      if (is_last) local_clients_.erase(id);
    }
  }
  effects_.outputs.clear();
}

void HostRunner::wake_in(Duration wait) {
  if (wait == routing::forever) return;
  if (wait == Duration{}) {
    schedule_turn();
    return;
  }
  // Setting a timer is a system call, and one that rings too early costs only an empty turn.
  const auto due = std::chrono::steady_clock::now() + std::max(wait, shortest_wait);
  if (timer_is_set_ && timer_->expiry() <= due + shortest_wait) return;
  timer_is_set_ = true;
  timer_->expires_at(due);
  timer_->async_wait([this, self = shared_from_this()](std::error_code cancelled) {
    if (cancelled) return;
    timer_is_set_ = false;
    schedule_turn();
  });
}

}  // namespace server
