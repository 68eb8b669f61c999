#include "routing/topology.hpp"

#include <stdexcept>

namespace routing {
namespace {

bool is_durable(const Binding& binding) {
  const Destination& end = *binding.destination;
  return binding.source->definition().durable &&
         (end.kind == DestinationKind::queue
              ? static_cast<const Queue&>(end).definition().durable
              : static_cast<const Exchange&>(end).definition().durable);
}

// What was valid when it was stored is valid now, unless the store is damaged.
template <typename T>
T stored(amqp::Result<T>&& result) {
  if (!result) throw std::runtime_error("a stored definition is invalid: " + result.error().detail);
  return std::move(*result);
}

}  // namespace

Topology::Topology(Context& context, Recovered&& recovered)
    : context_(context), last_queue_id_(recovered.last_queue_id) {
  for (auto& exchange : built_in_exchanges()) recovered.exchanges.push_back(std::move(exchange));
  restore(std::move(recovered));
}

void Topology::restore(Recovered&& recovered) {
  for (ExchangeDefinition& exchange : recovered.exchanges) {
    const std::string subject = context_.describe("exchange", exchange.name);
    insert_exchange(stored(Exchange::make(std::move(exchange), subject)));
  }
  for (QueueDefinition& queue : recovered.queues) {
    if (queue.id > last_queue_id_ || find_queue(queue.name) != nullptr) {
      throw std::runtime_error(fmt::format(
          "the stored queue '{}' has another's name, or an id that was not given out", queue.name));
    }
    auto options =
        stored(QueueOptions::parse(queue.arguments.view(), context_.describe("queue", queue.name)));
    auto ticket = queue.creator.empty()
                      ? Quota::Ticket{}
                      : Quota::take(context_.settings.quotas_of(queue.creator).queues);
    insert_queue(std::move(queue), std::move(options), std::nullopt).creators_ticket =
        std::move(ticket);
  }
  const auto hand_out = [&](const auto& records) {
    for (const auto& record : records) {
      const auto queue = queues_by_id_.find(record.queue);
      if (queue == queues_by_id_.end()) throw std::runtime_error("stored messages have no queue");
      queue->second->recover(record);
    }
  };
  hand_out(recovered.lanes);
  hand_out(recovered.seen_keys);
  hand_out(recovered.groups);
  hand_out(recovered.streams);
  hand_out(recovered.cursors);
  for (const auto& [id, queue] : queues_by_id_) queue->finish_recovery();
  for (BindingDefinition& binding : recovered.bindings) {
    Exchange* const source = find_exchange(binding.source);
    Destination* const destination = find_destination(binding);
    if (source == nullptr || destination == nullptr) {
      throw std::runtime_error(fmt::format("the stored binding from '{}' to '{}' lacks an end",
                                           binding.source, binding.destination));
    }
    source->add_binding(std::move(binding), *destination);
    ++binding_count_;
  }
}

amqp::MaybeError Topology::add_exchange(std::unique_ptr<Exchange> exchange) {
  const ExchangeDefinition& definition = exchange->definition();
  if (const std::size_t limit = context_.settings.limits.exchanges; exchanges_.size() >= limit) {
    return limit_reached("exchange", definition.name, limit);
  }
  if (definition.durable) record(PutExchange{definition});
  insert_exchange(std::move(exchange));
  return {};
}

void Topology::insert_exchange(std::unique_ptr<Exchange> exchange) {
  auto& entry = exchanges_[exchange->definition().name];
  entry = std::move(exchange);
  if (entry->definition().name.empty()) default_exchange_ = entry.get();
  exchanges_by_name_.emplace(entry->definition().name, entry.get());
  apply_policies(*entry);
}

amqp::Result<Queue*> Topology::add_queue(QueueDefinition definition, QueueOptions options,
                                         std::optional<ConnectionId> owner) {
  const Settings& settings = context_.settings;
  if (const auto limit =
          std::min(settings.limits.queues, settings.rules.max_queues.value_or(SIZE_MAX));
      queues_.size() >= limit) {
    return limit_reached("queue", definition.name, limit);
  }
  Quota::Ticket ticket;
  if (!definition.creator.empty()) {
    const auto quota = settings.quotas_of(definition.creator).queues;
    ticket = Quota::try_take(quota);
    if (!ticket) {
      return amqp::error(amqp::ReplyCode::precondition_failed,
                         "cannot declare queue '{}': queue limit for user '{}' ({}) is reached",
                         definition.name, definition.creator, quota->limit.load());
    }
  }
  definition.id = last_queue_id_ = QueueId{static_cast<std::uint64_t>(last_queue_id_) + 1};
  if (definition.durable) record(PutQueue{definition});
  context_.count(ChurnStat::queue_created);
  Queue& queue = insert_queue(std::move(definition), std::move(options), owner);
  queue.creators_ticket = std::move(ticket);
  return &queue;
}

Queue& Topology::insert_queue(QueueDefinition definition, QueueOptions options,
                              std::optional<ConnectionId> owner) {
  const QueueId id = definition.id;
  auto& queue = queues_by_id_[id];
  queue = std::make_shared<Queue>(context_, std::move(definition), std::move(options), owner,
                                  [this](Queue& unused) { delete_queue(unused); });
  queues_.emplace(queue->name(), queue.get());
  ++context_.queue_count;
  queues_by_name_.emplace(queue->name(), queue.get());
  if (owner) exclusive_queues_.emplace(*owner, id);
  apply_policies(*queue);
  return *queue;
}

AppliedPolicies Topology::policies_for(const std::string& name, PolicyTarget target) {
  constexpr std::size_t steps_per_unit_of_fuel = 100;
  Effort effort;
  AppliedPolicies chosen = context_.settings.rules.policies.select(name, target, effort);
  context_.fuel -= static_cast<std::int64_t>(effort.steps / steps_per_unit_of_fuel);
  if (effort.abandoned && pattern_warning_.is_due(context_.now.steady)) {
    context_.warnings.push_back(fmt::format(
        "policy '{}' is not applied to {}: its pattern backtracks too much on that name (logged "
        "once a minute)",
        effort.abandoned->name,
        context_.describe(target == PolicyTarget::exchange ? "exchange" : "queue", name)));
  }
  return chosen;
}

void Topology::apply_policies(Queue& queue) {
  queue.apply_policies(policies_for(queue.name(), static_cast<PolicyTarget>(queue.options().type)));
}

void Topology::apply_policies(Exchange& exchange) {
  // The default exchange takes no arguments.
  if (const std::string& name = exchange.definition().name; !name.empty()) {
    exchange.apply_policies(policies_for(name, PolicyTarget::exchange));
  }
}

bool Topology::delete_any() {
  if (!queues_by_id_.empty()) {
    delete_queue(*queues_by_id_.begin()->second);
  } else if (!exchanges_by_name_.empty()) {
    delete_exchange(*exchanges_by_name_.begin()->second);
  } else {
    return false;
  }
  return true;
}

amqp::MaybeError Topology::bind(Exchange& source, Destination& destination,
                                BindingDefinition binding) {
  if (source.find_binding(binding) != nullptr) return {};
  if (auto failure = source.matcher().check(binding)) return failure;
  if (const std::size_t limit = context_.settings.limits.bindings; binding_count_ >= limit) {
    return limit_reached("binding", binding.key, limit);
  }
  const Binding& added = source.add_binding(std::move(binding), destination);
  ++binding_count_;
  if (is_durable(added)) record(PutBinding{*added.definition});
  return {};
}

void Topology::unbind(Binding& binding) {
  remove_binding(binding);
  delete_abandoned_exchanges();
}

void Topology::delete_exchange(Exchange& exchange) {
  remove_exchange(exchange);
  delete_abandoned_exchanges();
}

void Topology::delete_queue(Queue& queue) {
  const std::shared_ptr<Queue> until_done = queue.shared_from_this();
  const QueueId id = queue.definition().id;
  remove_inbound(queue);
  queue.erase();
  if (queue.definition().durable) record(DeleteQueue{id});
  if (const auto owner = queue.owner()) exclusive_queues_.erase({*owner, id});
  context_.count(ChurnStat::queue_deleted);
  --context_.queue_count;
  queues_.erase(queue.name());
  queues_by_name_.erase(queue.name());
  queues_by_id_.erase(id);
  delete_abandoned_exchanges();
}

std::uint64_t Topology::purge(Queue& queue) {
  const std::uint64_t count = queue.purge();
  if (queue.definition().durable) last_change_ = context_.journal.last_durable();
  return count;
}

void Topology::delete_queues_of(ConnectionId owner) {
  for (auto entry = exclusive_queues_.lower_bound({owner, QueueId{}});
       entry != exclusive_queues_.end() && entry->first == owner;) {
    queues_by_id_.at((entry++)->second)->delete_as_unused();
  }
}

void Topology::unsubscribe(Queue& queue, Subscriber& subscriber) {
  queue.unsubscribe(subscriber);
  // A broker that stops has sent the consumers away itself, and they will be back.
  if (queue.definition().auto_delete && !context_.stopping) queue.delete_as_unused();
}

void Topology::remove_binding(Binding& binding) {
  Exchange& source = *binding.source;
  if (is_durable(binding)) record(DeleteBinding{*binding.definition});
  source.remove_binding(binding);
  --binding_count_;
  if (source.definition().auto_delete && source.first_binding() == nullptr) {
    abandoned_.push_back(source.definition().name);
  }
}

void Topology::remove_inbound(Destination& destination) {
  while (!destination.inbound.empty()) remove_binding(destination.inbound.front());
}

void Topology::remove_exchange(Exchange& exchange) {
  if (&exchange == default_exchange_) default_exchange_ = nullptr;
  remove_inbound(exchange);
  while (Binding* const binding = exchange.first_binding()) remove_binding(*binding);
  if (exchange.definition().durable) record(DeleteExchange{exchange.definition().name});
  exchanges_by_name_.erase(exchange.definition().name);
  exchanges_.erase(exchanges_.find(exchange.definition().name));
}

void Topology::delete_abandoned_exchanges() {
  while (!abandoned_.empty()) {
    Exchange* const exchange = find_exchange(abandoned_.back());
    abandoned_.pop_back();
    if (exchange != nullptr) remove_exchange(*exchange);
  }
}

amqp::Error Topology::limit_reached(std::string_view kind, std::string_view name,
                                    std::size_t limit) const {
  return amqp::error(amqp::ReplyCode::precondition_failed,
                     "cannot declare {0} '{1}': {0} limit in vhost '{2}' ({3}) is reached", kind,
                     name, context_.settings.name, limit);
}

void Topology::record(Change change) {
  context_.journal.record(Space::durable, std::move(change));
  last_change_ = context_.journal.pending();
}

}  // namespace routing
