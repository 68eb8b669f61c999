#include "routing/client/client.hpp"

#include <algorithm>

namespace routing {
namespace {

// A connection is not read while more than this is parked behind its waiting commands.
constexpr std::size_t most_parked = 256 * kib;
// Shorter pauses are ordinary flow control, and not worth a connection.blocked.
constexpr Duration blocked_after = std::chrono::seconds{1};

}  // namespace

Client::Client(Host& host, ConnectionId id, const ClientInfo& info, TaskList& collectors,
               std::function<void()> on_output)
    : host_(host),
      id_(id),
      info_(info),
      access_(host.context, info_.user),
      outlet_(host.context, collectors, std::move(on_output)) {
  if (is_listed()) host.context.count(ChurnStat::connection_created);
  renew_grant();
  // The grant can have gone since the handshake.
  if (!access_.grant()) fail(no_access(host.context.settings.name, user()), amqp::MethodId::none);
}

void Client::renew_grant() {
  access_.set_grant(host_.grant_of(user()));
  for (auto& [number, open] : channels_) open.review_consumers();
}

void Client::review_timeouts() {
  for (auto& [number, open] : channels_) open.review_timeouts();
}

ClientReport Client::report() const {
  return {id_, info_, open_channels_, is_blocked_, octets_.read(host_.context.now.steady)};
}

void Client::count_octets(OctetStat stat, std::size_t amount) {
  if (amount == 0) return;
  octets_.add(stat, host_.context.now.steady, amount);
  host_.context.stats.octets.add(stat, host_.context.now.steady, amount);
}

void Client::handle(Input&& input) {
  count_octets(OctetStat::received, input.size);
  count_octets(OctetStat::sent, input.octets_sent);
  if (input.written > 0) outlet_.written(input.written);
  if (input.pause) {
    is_paused_ = !input.pause->empty();
    is_paused_ ? announce_blocked(*input.pause) : announce_unblocked();
  }

  auto command = input.commands.begin();
  const auto has_next = [&] { return command != input.commands.end() && state_ == State::running; };
  while (has_next()) {
    const amqp::ChannelNumber number = command->channel;
    Channel& target = channel(number);
    for (; has_next() && command->channel == number; ++command) target.submit(std::move(*command));
    if (!target.is_busy()) channel_is_idle(number);
  }
  input_taken_ += input.size;
  if (input_taken_ >= input_step) outlet_.touch();
  if (input.farewell) end(std::move(*input.farewell));
}

Channel& Client::channel(amqp::ChannelNumber number) {
  return channels_.try_emplace(number, *this, Link{host_, outlet_, info_, access_, id_, number})
      .first->second;
}

amqp::MaybeError Client::count_open_channel() {
  if (open_channels_ >= info_.channel_max) {
    return amqp::error(amqp::ReplyCode::not_allowed,
                       "number of channels opened ({}) has reached the negotiated channel_max ({})",
                       open_channels_, info_.channel_max);
  }
  if (is_listed()) {
    const auto quota = host_.context.settings.quotas_of(user()).channels;
    auto ticket = Quota::try_take(quota);
    if (!ticket) {
      return amqp::error(amqp::ReplyCode::not_allowed,
                         "number of channels opened for user '{}' has reached the maximum allowed "
                         "user limit of ({})",
                         user(), quota->limit.load());
    }
    channel_tickets_.push_back(std::move(ticket));
    host_.context.count(ChurnStat::channel_created);
  }
  ++open_channels_;
  return {};
}

void Client::count_closed_channel() {
  --open_channels_;
  if (!is_listed()) return;
  channel_tickets_.pop_back();
  host_.context.count(ChurnStat::channel_closed);
}

void Client::channel_is_idle(amqp::ChannelNumber number) {
  if (state_ == State::draining) {
    host_.context.client_work.add(let_go_);
  } else if (state_ == State::running && channels_.at(number).is_closed()) {
    channels_.erase(number);
  }
}

void Client::fail(const amqp::Error& failure, amqp::MethodId cause) {
  end(amqp::encode_close<amqp::ConnectionClose>(failure, cause));
}

void Client::end(std::string farewell) {
  if (state_ == State::running) {
    state_ = State::draining;
    farewell_ = std::move(farewell);
    outlet_.close();
  }
  // A get that waits for the socket or the disk has nobody left to answer.
  for (auto& [number, waiting] : channels_) {
    if (waiting.is_busy()) waiting.nudge();
  }
  host_.context.client_work.add(let_go_);
}

void Client::let_go() {
  if (state_ != State::draining ||
      std::ranges::any_of(channels_, [](const auto& entry) { return entry.second.is_busy(); })) {
    return;
  }
  state_ = State::committing;
  for (auto& [number, idle] : channels_) idle.abandon();
  host_.topology.delete_queues_of(id_);
  host_.catch_up();

  Journal& journal = host_.context.journal;
  CommitId last = journal.last_durable();
  for (const auto& [number, ended] : channels_) last = std::max(last, ended.last_awaited());
  if (journal.is_committed(last)) {
    say_farewell();
  } else {
    journal.await(farewell_alarm_, last);
  }
}

void Client::say_farewell() {
  for (auto& [number, ended] : channels_) ended.release_confirms();
  state_ = State::ended;
  if (is_listed()) host_.context.count(ChurnStat::connection_closed);
  outlet_.touch();
}

Output Client::take_output() {
  Output output = outlet_.take();
  output.connection = id_;
  output.input_taken = std::exchange(input_taken_, 0);
  output.throttled = throttled_ || parked_bytes_ > most_parked;
  if (state_ == State::ended) output.farewell = farewell_;
  return output;
}

void Client::set_parked(std::size_t bytes) {
  if ((bytes > most_parked) != (parked_bytes_ > most_parked)) outlet_.touch();
  parked_bytes_ = bytes;
}

void Client::throttle(TaskList& relief) {
  relief.add(unthrottle_);
  if (std::exchange(throttled_, true)) return;
  outlet_.touch();
  Context& context = host_.context;
  context.timeouts.set(blocked_alarm_, context.now.steady + blocked_after);
}

void Client::announce_blocked(const std::string& reason) {
  if (state_ != State::running || std::exchange(is_blocked_, true)) return;
  if (info_.takes_blocked) outlet_.send(0, amqp::ConnectionBlocked{reason});
}

void Client::unthrottle() {
  throttled_ = false;
  blocked_alarm_.cancel();
  outlet_.touch();
  announce_unblocked();
}

void Client::announce_unblocked() {
  if (throttled_ || is_paused_ || !std::exchange(is_blocked_, false)) return;
  if (info_.takes_blocked) outlet_.send(0, amqp::ConnectionUnblocked{});
}

}  // namespace routing
