// Channels and connections: publishing, consuming, transactions and time-outs.

#include <algorithm>

#include "tests/unit/simulation/model.hpp"

namespace tests::simulation {
namespace {

using amqp::ReplyCode;
using routing::DeathReason;
using routing::Outcome;
using routing::Overflow;

bool has_room_for(const Queue& queue, routing::Tally incoming) {
  return queue.options.overflow == Overflow::drop_head ||
         queue.options.allows(incoming += queue.length());
}

void return_if_unrouted(Channel& channel, const Channel::Routed& routed) {
  if (!routed.mandatory || !routed.queues.empty()) return;
  const Letter& letter = routed.letter;
  const amqp::BasicReturn method{static_cast<std::uint16_t>(ReplyCode::no_route), "NO_ROUTE",
                                 letter.exchange, letter.key};
  channel.notices.insert(amqp::encode_method(method) + letter.identity());
}

void roll_back(Channel& channel) {
  channel.uncommitted_publishes.clear();
  for (const auto& [tag, settled] : std::exchange(channel.uncommitted_settles, {})) {
    channel.held[tag] = settled.first;
  }
}

}  // namespace

void Model::require(bool holds, ReplyCode otherwise) {
  if (!holds) throw Refusal{otherwise};
}

Channel& Model::open(routing::ConnectionId connection, amqp::ChannelNumber number) {
  Channel& channel = channels.emplace_back(Channel{connection, number});
  reply(channel, amqp::ChannelOpenOk{});
  return channel;
}

void Model::apply(Channel& channel, const amqp::ConfirmSelect& /*method*/) {
  channel.mode = Channel::Mode::confirms;
  reply(channel, amqp::ConfirmSelectOk{});
}

void Model::apply(Channel& channel, const amqp::TxSelect& /*method*/) {
  channel.mode = Channel::Mode::transactions;
  reply(channel, amqp::TxSelectOk{});
}

void Model::apply(Channel& channel, const amqp::BasicQos& method) {
  channel.prefetch = method.prefetch_count;
  reply(channel, amqp::BasicQosOk{});
}

std::vector<QueueRef> Model::route(const Letter& letter) const {
  std::vector<QueueRef> found;
  for (const std::string& name : topology.route(letter)) {
    if (const auto queue = queues.find(name); queue != queues.end()) found.push_back(queue->second);
  }
  return found;
}

void Model::apply(Channel& channel, const Letter& letter, bool mandatory) {
  const routing::ExchangeDefinition* const exchange = topology.find(letter.exchange);
  require(exchange != nullptr, ReplyCode::not_found);
  require(!exchange->internal, ReplyCode::access_refused);
  Channel::Routed routed{letter, mandatory, route(letter)};
  if (channel.mode == Channel::Mode::transactions) {
    channel.uncommitted_publishes.push_back(std::move(routed));
    return;
  }

  Channel::Confirm confirm;
  std::vector<QueueRef> full;
  for (const QueueRef& queue : routed.queues) {
    if (!has_room_for(*queue, {1, letter.size})) {
      full.push_back(queue);
    } else if (enqueue(*queue, letter, /*stores_any=*/false).stored) {
      confirm.promises = history.now();
    }
  }
  for (const QueueRef& queue : full) {
    if (queue->options.overflow != Overflow::reject_publish_dlx) continue;
    dead_letter(*queue, letter, DeathReason::maxlen, nullptr);
  }
  return_if_unrouted(channel, routed);
  confirm.accepted = full.empty();
  if (channel.mode == Channel::Mode::confirms) channel.confirms.push_back(confirm);
}

void Model::apply(Channel& channel, const amqp::TxCommit& /*method*/) {
  std::map<QueueRef, routing::Tally> incoming;
  for (const Channel::Routed& routed : channel.uncommitted_publishes) {
    for (const QueueRef& queue : routed.queues) {
      require(queue->deleted || has_room_for(*queue, incoming[queue] += {1, routed.letter.size}),
              ReplyCode::precondition_failed);
    }
  }
  for (const Channel::Routed& routed : std::exchange(channel.uncommitted_publishes, {})) {
    for (const QueueRef& queue : routed.queues) {
      if (queue->deleted) continue;
      Copy& copy = enqueue(*queue, routed.letter, /*stores_any=*/false);
      copy.waits_for_commit = copy.stored && queue->deadline_of(copy) > rig_.now();
    }
    return_if_unrouted(channel, routed);
  }
  for (const auto& [tag, settled] : std::exchange(channel.uncommitted_settles, {})) {
    finish(settled.first, settled.second);
  }
  reply(channel, amqp::TxCommitOk{}, history.now());
}

void Model::apply(Channel& channel, const amqp::TxRollback& /*method*/) {
  roll_back(channel);
  reply(channel, amqp::TxRollbackOk{});
}

void Model::apply(Channel& channel, const amqp::BasicConsume& method) {
  const QueueRef queue = usable_queue(channel, method.queue);
  require(queue->consumers.empty() ? !(method.exclusive && queue->options.single_active_consumer)
                                   : !method.exclusive && !queue->consumers.front()->exclusive,
          ReplyCode::access_refused);
  const amqp::TableView arguments = method.arguments.view();
  Consumer consumer{&channel,
                    queue,
                    method.consumer_tag,
                    method.no_ack,
                    method.exclusive,
                    channel.prefetch,
                    arguments.find_integer("x-priority").value_or(0)};
  if (const auto timeout = arguments.find_integer("x-consumer-timeout")) {
    consumer.timeout = std::chrono::milliseconds{*timeout};
  }
  const ConsumerRef& added = channel.consumers[consumer.tag] = std::make_shared<Consumer>(consumer);
  if (queue->consumers.empty()) queue->active = added.get();
  queue->consumers.push_back(added.get());
  reply(channel, amqp::BasicConsumeOk{method.consumer_tag});
}

void Model::apply(Channel& channel, const amqp::BasicCancel& method) {
  cancel(*channel.consumers.at(method.consumer_tag));
  reply(channel, amqp::BasicCancelOk{{method.consumer_tag}}, history.last_declaration());
}

void Model::cancel(Consumer& consumer) {
  const QueueRef queue = consumer.queue;
  std::erase(queue->consumers, &consumer);
  if (queue->active == &consumer && !queue->consumers.empty()) {
    queue->active = *std::ranges::max_element(queue->consumers, {}, &Consumer::priority);
  }
  consumer.channel->consumers.erase(std::string{consumer.tag});
  if (!queue->consumers.empty()) return;
  queue->last_used = rig_.steady_now();
  if (queue->definition.auto_delete && !is_stopping_) delete_queue(queue);
}

void Model::apply(Channel& channel, const amqp::BasicGet& method) {
  const QueueRef queue = usable_queue(channel, method.queue);
  queue->last_used = rig_.steady_now();
  if (queue->tally(false).count == 0) {
    reply(channel, amqp::BasicGetEmpty{});
  } else {
    channel.getter = std::make_shared<Consumer>(Consumer{&channel, queue, "", method.no_ack});
  }
}

void Model::apply(Channel& channel, const routing::Settle& settle) {
  require(channel.held.contains(settle.tag) || settle.tag <= channel.last_lapsed,
          ReplyCode::precondition_failed);
  const auto from = settle.multiple ? channel.held.begin() : channel.held.lower_bound(settle.tag);
  const auto to = channel.held.upper_bound(settle.tag);
  for (auto held = from; held != to; ++held) {
    if (channel.mode == Channel::Mode::transactions) {
      channel.uncommitted_settles[held->first] = {held->second, settle.outcome};
    } else {
      finish(held->second, settle.outcome);
    }
  }
  channel.held.erase(from, to);
}

void Model::apply(Channel& channel, const amqp::BasicRecover& /*method*/) {
  for (const auto& [tag, held] : std::exchange(channel.held, {})) finish(held, Outcome::hand_back);
  reply(channel, amqp::BasicRecoverOk{});
}

void Model::finish(const Channel::Held& held, Outcome outcome) {
  --held.consumer->unacknowledged;
  Queue& queue = *held.consumer->queue;
  if (queue.deleted) return;
  Copy& copy = *held.copy;
  copy.held = false;
  if (outcome == Outcome::reject) {
    copy.doom = DeathReason::rejected;
  } else if (outcome != Outcome::ack && queue.options.counts_deliveries && !is_stopping_) {
    const auto& backoff = queue.options.backoff;
    if (++copy.returns > queue.options.delivery_limit) {
      copy.doom = DeathReason::delivery_limit;
    } else if (backoff &&
               (outcome == Outcome::requeue ? backoff->when_failed : backoff->when_handed_back)) {
      back_off(queue, copy);
    }
  }
  const bool is_doomed = copy.doom != DeathReason::none;
  if (is_doomed) copy.doomed = history.now();
  if (outcome == Outcome::ack || (is_doomed && !queue.options.dead_letter_exchange)) {
    remove(queue, copy);
  }
}

void Model::abandon(Channel& channel) {
  channel.is_open = false;
  roll_back(channel);
  while (!channel.consumers.empty()) cancel(*channel.consumers.begin()->second);
  for (const auto& [tag, held] : std::exchange(channel.held, {})) finish(held, Outcome::requeue);
}

void Model::apply(Channel& channel, const amqp::ChannelClose& /*method*/) {
  abandon(channel);
  reply(channel, amqp::ChannelCloseOk{}, history.now());
}

void Model::refuse(Channel& channel, ReplyCode code) {
  abandon(channel);
  reply(channel, amqp::ChannelClose{{static_cast<std::uint16_t>(code)}}, history.now());
}

void Model::disconnect(routing::ConnectionId connection) {
  connections.erase(connection);
  for (Channel& channel : channels) {
    if (channel.connection == connection) abandon(channel);
  }
  for (const auto& [name, queue] : std::map{queues}) {
    if (queue->owner == connection) delete_queue(queue);
  }
  Channel& farewell = channels.emplace_back(Channel{connection, 0, /*is_open=*/false});
  const auto forced = static_cast<std::uint16_t>(ReplyCode::connection_forced);
  is_stopping_ ? reply(farewell, amqp::ConnectionClose{forced}, history.now())
               : reply(farewell, amqp::ConnectionCloseOk{}, history.now());
}

void Model::stop() {
  is_stopping_ = true;
  while (!connections.empty()) disconnect(*connections.begin());
}

std::vector<Timer> Model::timers() {
  std::vector<Timer> all;
  for (const auto& [name, queue] : queues) {
    if (queue->options.expires && queue->consumers.empty()) {
      all.push_back({queue->last_used + *queue->options.expires, queue});
    }
  }
  for (Channel& channel : channels) {
    auto first = routing::SteadyTime::max();
    const auto watch = [&](const Channel::Held& held) {
      first = std::min({first, held.times_out_at(), held.lapses_at.value_or(first)});
    };
    for (const auto& [tag, held] : channel.held) watch(held);
    for (const auto& [tag, settled] : channel.uncommitted_settles) watch(settled.first);
    if (first != routing::SteadyTime::max()) all.push_back({first, nullptr, &channel});
  }
  std::ranges::stable_sort(all, {}, &Timer::due);
  return all;
}

void Model::ring(const Timer& timer) {
  timer.queue ? delete_queue(timer.queue) : check_holds(*timer.channel);
}

}  // namespace tests::simulation
