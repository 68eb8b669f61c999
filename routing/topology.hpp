#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "routing/core/context.hpp"
#include "routing/core/string_map.hpp"
#include "routing/exchange/exchange.hpp"
#include "routing/queue/queue.hpp"

namespace routing {

// A host's exchanges, queues and bindings, and the rules by which one's end ends another.
// It records every durable change. Who may do what is for its callers to check.
class Topology {
 public:
  Topology(Context& context, Recovered&& recovered);

  Exchange* find_exchange(std::string_view name) const {
    if (name.empty()) return default_exchange_;
    const auto found = exchanges_.find(name);
    return found == exchanges_.end() ? nullptr : found->second.get();
  }
  Queue* find_queue(std::string_view name) const {
    const auto found = queues_.find(name);
    return found == queues_.end() ? nullptr : found->second;
  }
  const std::map<QueueId, std::shared_ptr<Queue>>& queues() const { return queues_by_id_; }
  Destination* find_destination(const BindingDefinition& binding) const {
    if (binding.kind == DestinationKind::queue) return find_queue(binding.destination);
    return find_exchange(binding.destination);
  }
  const std::map<std::string_view, Queue*>& queues_by_name() const { return queues_by_name_; }
  const std::map<std::string_view, Exchange*>& exchanges_by_name() const {
    return exchanges_by_name_;
  }
  std::size_t binding_count() const { return binding_count_; }
  // The batch that completes every durable change made here, which replies must wait for.
  CommitId last_change() const { return last_change_; }

  // Requires: the name is free.
  amqp::MaybeError add_exchange(std::unique_ptr<Exchange> exchange);
  // Gives the queue its id. Requires: the name is free.
  amqp::Result<Queue*> add_queue(QueueDefinition definition, QueueOptions options,
                                 std::optional<ConnectionId> owner);
  amqp::MaybeError bind(Exchange& source, Destination& destination, BindingDefinition binding);
  void unbind(Binding& binding);

  void delete_exchange(Exchange& exchange);
  void delete_queue(Queue& queue);
  std::uint64_t purge(Queue& queue);
  void delete_queues_of(ConnectionId owner);
  // Takes a consumer from its queue, which may then delete itself.
  void unsubscribe(Queue& queue, Subscriber& subscriber);

  // Gives it the policies that now match it.
  void apply_policies(Queue& queue);
  void apply_policies(Exchange& exchange);
  // Deletes one queue or exchange, the built-in ones too. False if there was none.
  bool delete_any();

 private:
  void restore(Recovered&& recovered);
  AppliedPolicies policies_for(const std::string& name, PolicyTarget target);
  void insert_exchange(std::unique_ptr<Exchange> exchange);
  Queue& insert_queue(QueueDefinition definition, QueueOptions options,
                      std::optional<ConnectionId> owner);
  void remove_binding(Binding& binding);
  void remove_inbound(Destination& destination);
  void remove_exchange(Exchange& exchange);
  void delete_abandoned_exchanges();
  amqp::Error limit_reached(std::string_view kind, std::string_view name, std::size_t limit) const;
  void record(Change change);

  Context& context_;
  StringMap<std::unique_ptr<Exchange>> exchanges_;
  Exchange* default_exchange_ = nullptr;  // Most publishes name it.
  std::map<QueueId, std::shared_ptr<Queue>> queues_by_id_;
  std::unordered_map<std::string_view, Queue*> queues_;
  // For listings, which must be able to go on after a pause.
  std::map<std::string_view, Queue*> queues_by_name_;
  std::map<std::string_view, Exchange*> exchanges_by_name_;
  std::set<std::pair<ConnectionId, QueueId>> exclusive_queues_;
  std::size_t binding_count_ = 0;
  // Auto-delete exchanges that have lost their last binding. A list rather than a recursion,
  // since they can form a chain of any length.
  std::vector<std::string> abandoned_;
  QueueId last_queue_id_{};
  CommitId last_change_{};
  Occasional pattern_warning_;
};

}  // namespace routing
