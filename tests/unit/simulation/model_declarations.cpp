// Exchanges, queues, bindings and policies.

#include "routing/exchange/exchange.hpp"
#include "tests/unit/simulation/model.hpp"

namespace tests::simulation {
namespace {

using amqp::ReplyCode;
using routing::BindingDefinition;
using routing::DestinationKind;

BindingDefinition between_exchanges(const amqp::ExchangeBind& method) {
  return {method.source, DestinationKind::exchange, method.destination, method.routing_key,
          method.arguments};
}

BindingDefinition to_queue(const auto& method) {
  return {method.exchange, DestinationKind::queue, method.queue, method.routing_key,
          method.arguments};
}

std::uint32_t ready_in(const Queue& queue) {
  return static_cast<std::uint32_t>(queue.tally(false).count);
}

}  // namespace

void Model::apply(Channel& channel, const amqp::ExchangeDeclare& method) {
  const routing::ExchangeDefinition declared{method.exchange,    method.type,     method.durable,
                                             method.auto_delete, method.internal, method.arguments};
  require(topology.exchanges.try_emplace(declared.name, declared).first->second == declared,
          ReplyCode::precondition_failed);
  reply_on_definitions(channel, amqp::ExchangeDeclareOk{});
}

void Model::apply(Channel& channel, const amqp::ExchangeDelete& method) {
  require(!method.if_unused || !topology.has_bindings_from(method.exchange),
          ReplyCode::precondition_failed);
  topology.delete_exchange(method.exchange);
  reply_on_definitions(channel, amqp::ExchangeDeleteOk{});
}

void Model::apply(Channel& channel, const amqp::ExchangeBind& method) {
  require(topology.find(method.source) != nullptr && topology.find(method.destination) != nullptr,
          ReplyCode::not_found);
  topology.bindings.insert(between_exchanges(method));
  reply_on_definitions(channel, amqp::ExchangeBindOk{});
}

void Model::apply(Channel& channel, const amqp::ExchangeUnbind& method) {
  topology.unbind(between_exchanges(method));
  reply_on_definitions(channel, amqp::ExchangeUnbindOk{});
}

void Model::apply(Channel& channel, const amqp::QueueBind& method) {
  require(topology.find(method.exchange) != nullptr, ReplyCode::not_found);
  usable_queue(channel, method.queue);
  topology.bindings.insert(to_queue(method));
  reply_on_definitions(channel, amqp::QueueBindOk{});
}

void Model::apply(Channel& channel, const amqp::QueueUnbind& method) {
  if (topology.bindings.contains(to_queue(method))) usable_queue(channel, method.queue);
  topology.unbind(to_queue(method));
  reply_on_definitions(channel, amqp::QueueUnbindOk{});
}

void Model::apply(Channel& channel, const amqp::QueueDeclare& method) {
  const auto owner = method.exclusive ? std::optional{channel.connection} : std::nullopt;
  const routing::QueueDefinition declared{
      {}, method.queue, method.durable && !owner, method.auto_delete, method.arguments};
  if (!method.passive && !queues.contains(method.queue)) add_queue(declared, owner);

  Queue& queue = *usable_queue(channel, method.queue);
  require(method.passive || queue.owner == owner, ReplyCode::resource_locked);
  require(method.passive || describe(queue.definition) == describe(declared),
          ReplyCode::precondition_failed);
  queue.last_used = rig_.steady_now();
  reply_on_definitions(channel,
                       amqp::QueueDeclareOk{method.queue, ready_in(queue),
                                            static_cast<std::uint32_t>(queue.consumers.size())});
}

void Model::apply(Channel& channel, const amqp::QueueDelete& method) {
  std::uint32_t count = 0;
  if (queues.contains(method.queue)) {
    const QueueRef queue = usable_queue(channel, method.queue);
    count = static_cast<std::uint32_t>(queue->length().count);
    require((!method.if_empty || count == 0) && (!method.if_unused || queue->consumers.empty()),
            ReplyCode::precondition_failed);
    delete_queue(queue);
  }
  reply_on_definitions(channel, amqp::QueueDeleteOk{{count}});
}

void Model::apply(Channel& channel, const amqp::QueuePurge& method) {
  Queue& queue = *usable_queue(channel, method.queue);
  const auto count = static_cast<std::uint32_t>(queue.length().count);
  for (Copy* const copy : std::vector{queue.waiting}) remove(queue, *copy);
  for (Copy* const copy : std::vector{queue.copies}) {
    if (!copy->held) remove(queue, *copy);
  }
  if (queue.definition.durable) history.note_purge();
  reply_on_definitions(channel, amqp::QueuePurgeOk{count});
}

QueueRef Model::usable_queue(const Channel& channel, const std::string& name) const {
  const auto found = queues.find(name);
  require(found != queues.end(), ReplyCode::not_found);
  require(found->second->owner.value_or(channel.connection) == channel.connection,
          ReplyCode::resource_locked);
  return found->second;
}

void Model::add_queue(const routing::QueueDefinition& definition,
                      std::optional<routing::ConnectionId> owner) {
  const QueueRef queue = queues[definition.name] = std::make_shared<Queue>();
  queue->definition = definition;
  queue->owner = owner;
  configure(*queue);
}

void Model::delete_queue(const QueueRef& queue) {
  queue->deleted = true;
  for (Copy* const copy : std::exchange(queue->waiting, {})) copy->ended = history.now();
  for (Copy* const copy : std::exchange(queue->copies, {})) copy->ended = history.now();
  for (const Consumer* const consumer : std::exchange(queue->consumers, {})) {
    Channel& channel = *consumer->channel;
    channel.notices.insert(amqp::encode_method(amqp::BasicCancel{consumer->tag, true}));
    channel.consumers.erase(std::string{consumer->tag});
  }
  topology.unbind_all(DestinationKind::queue, queue->definition.name);
  queues.erase(queue->definition.name);
  note_definitions();
}

void Model::configure(Queue& queue) const {
  const std::string& name = queue.definition.name;
  routing::AppliedPolicies applied;
  if (const auto policy = policies_.find(name.substr(0, name.find('-')));
      policy != policies_.end()) {
    applied.ordinary =
        std::make_shared<routing::Policy>(routing::Policy{.definition = policy->second});
  }
  const routing::QueueOptions before = std::exchange(
      queue.options, *routing::QueueOptions::parse(
                         applied.merged_with(queue.definition.arguments.view()).view(), name));
  if (queue.options.expires != before.expires) queue.last_used = rig_.steady_now();
  if (queue.options.single_active_consumer && !before.single_active_consumer) {
    queue.active = queue.consumers.empty() ? nullptr : queue.consumers.front();
  }
}

void Model::follow(const Policies& policies) {
  policies_ = policies;
  for (const auto& [name, queue] : queues) configure(*queue);
  topology.alternate_by_policy =
      policies_[std::string{TopologyModel::policy_prefix}].view().find_text("alternate-exchange");
}

Definitions Model::definitions(bool only_durable) const {
  Definitions all;
  const auto counts = [&](const auto& definition) { return definition.durable || !only_durable; };
  for (const auto& [name, exchange] : topology.exchanges) {
    if (counts(exchange) && !routing::is_built_in_exchange(name)) all.insert(describe(exchange));
  }
  for (const auto& [name, queue] : queues) {
    if (counts(queue->definition)) all.insert(describe(queue->definition));
  }
  for (const BindingDefinition& binding : topology.bindings) {
    if (counts(topology.exchanges.at(binding.source)) &&
        (binding.kind == DestinationKind::queue
             ? counts(queues.at(binding.destination)->definition)
             : counts(topology.exchanges.at(binding.destination)))) {
      all.insert(describe(binding));
    }
  }
  return all;
}

void Model::note_definitions() {
  history.set_durable(definitions(/*only_durable=*/true));
  may_have_new_definitions_ = true;
}

}  // namespace tests::simulation
