#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "routing/definitions.hpp"
#include "tests/unit/simulation/letter.hpp"

namespace tests::simulation {

// Definitions in words, a line each.
using Definitions = std::set<std::string>;
std::string describe(const routing::ExchangeDefinition& exchange);
std::string describe(const routing::QueueDefinition& queue);
std::string describe(const routing::BindingDefinition& binding);
// A line that only one of them has; empty if there is none.
std::string difference(const Definitions& found, const Definitions& expected);

// Exchanges and bindings as plain lists. It knows queues by name only.
class TopologyModel {
 public:
  TopologyModel();

  const routing::ExchangeDefinition* find(const std::string& exchange) const;
  bool has_bindings_from(const std::string& exchange) const;
  // Each of these also deletes the auto-delete exchanges that lose their last binding.
  void unbind(const routing::BindingDefinition& binding);
  void unbind_all(routing::DestinationKind kind, const std::string& destination);
  void delete_exchange(const std::string& name);

  // The default exchange may give names that no queue has.
  std::set<std::string> route(const Letter& letter) const;

  std::map<std::string, routing::ExchangeDefinition> exchanges;
  std::set<routing::BindingDefinition> bindings;
  // From a policy, for the exchanges whose names start with `policy_prefix`.
  std::optional<std::string> alternate_by_policy;
  static constexpr std::string_view policy_prefix = "exchange";

 private:
  std::vector<const routing::BindingDefinition*> matches(
      const routing::ExchangeDefinition& exchange, const std::vector<std::string>& keys,
      const Letter& letter) const;
  std::optional<std::string> alternate_of(const routing::ExchangeDefinition& exchange) const;
  void unbind_if(const std::function<bool(const routing::BindingDefinition&)>& goes);
};

}  // namespace tests::simulation
