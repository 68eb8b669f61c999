#include "tests/unit/simulation/topology_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "routing/exchange/exchange.hpp"
#include "tests/unit/bound_topic.hpp"
#include "tests/unit/naive_topic.hpp"

namespace tests::simulation {
namespace {

using routing::BindingDefinition;
using routing::DestinationKind;
using routing::ExchangeDefinition;
using Bindings = std::vector<const BindingDefinition*>;

std::string describe(const amqp::FieldTable& arguments) {
  std::string text;
  for (const auto& [name, value] : arguments.view()) {
    text += fmt::format(" {}={}", name, value.describe());
  }
  return text;
}

bool headers_match(amqp::TableView wanted, amqp::TableView headers) {
  const bool any = wanted.find_text("x-match") == "any";
  for (const auto& [name, value] : wanted) {
    if (name != "x-match" && (headers.find_text(name) == value.text()) == any) return any;
  }
  return !any;
}

// Only the real matcher can say, but a new one must agree with one that has a past.
const BindingDefinition* chosen_by_hash(const Bindings& bindings, std::string_view key) {
  const auto matcher = routing::make_hash_matcher({}, "");
  std::list<BoundTopic::Entry> entries;
  for (const BindingDefinition* binding : bindings) {
    entries.emplace_back().binding.definition = binding;
    (*matcher)->add(entries.back().binding);
  }
  std::vector<routing::Destination*> chosen;
  (*matcher)->match({{&key, 1}, {}}, chosen);
  return static_cast<BoundTopic::Entry*>(chosen.at(0))->binding.definition;
}

}  // namespace

std::string describe(const ExchangeDefinition& exchange) {
  return fmt::format("exchange '{}' {} durable={} auto-delete={} internal={}{}", exchange.name,
                     exchange.type, exchange.durable, exchange.auto_delete, exchange.internal,
                     describe(exchange.arguments));
}

std::string describe(const routing::QueueDefinition& queue) {
  return fmt::format("queue '{}' durable={} auto-delete={}{}", queue.name, queue.durable,
                     queue.auto_delete, describe(queue.arguments));
}

std::string describe(const BindingDefinition& binding) {
  return fmt::format("binding '{}' from '{}' to '{}'{}", binding.key, binding.source,
                     binding.destination, describe(binding.arguments));
}

std::string difference(const Definitions& found, const Definitions& expected) {
  for (const std::string& line : expected) {
    if (!found.contains(line)) return line + " is missing";
  }
  for (const std::string& line : found) {
    if (!expected.contains(line)) return line + " should not exist";
  }
  return {};
}

TopologyModel::TopologyModel() {
  for (const auto& exchange : routing::built_in_exchanges()) exchanges[exchange.name] = exchange;
}

const ExchangeDefinition* TopologyModel::find(const std::string& exchange) const {
  const auto found = exchanges.find(exchange);
  return found == exchanges.end() ? nullptr : &found->second;
}

bool TopologyModel::has_bindings_from(const std::string& exchange) const {
  return std::ranges::find(bindings, exchange, &BindingDefinition::source) != bindings.end();
}

void TopologyModel::unbind_if(const std::function<bool(const BindingDefinition&)>& goes) {
  std::set<std::string> sources;
  std::erase_if(bindings, [&](const BindingDefinition& binding) {
    if (goes(binding)) sources.insert(binding.source);
    return goes(binding);
  });
  for (const std::string& name : sources) {
    const ExchangeDefinition* const source = find(name);
    if (source != nullptr && source->auto_delete && !has_bindings_from(name)) delete_exchange(name);
  }
}

void TopologyModel::unbind(const BindingDefinition& binding) {
  unbind_if([&](const BindingDefinition& other) { return other == binding; });
}

void TopologyModel::unbind_all(DestinationKind kind, const std::string& destination) {
  unbind_if(
      [&](const BindingDefinition& b) { return b.kind == kind && b.destination == destination; });
}

void TopologyModel::delete_exchange(const std::string& name) {
  exchanges.erase(name);
  unbind_if([&](const BindingDefinition& binding) { return binding.source == name; });
  unbind_all(DestinationKind::exchange, name);
}

std::optional<std::string> TopologyModel::alternate_of(const ExchangeDefinition& exchange) const {
  if (const auto own = exchange.arguments.view().find_text("alternate-exchange")) {
    return std::string{*own};
  }
  return exchange.name.starts_with(policy_prefix) ? alternate_by_policy : std::nullopt;
}

Bindings TopologyModel::matches(const ExchangeDefinition& exchange,
                                const std::vector<std::string>& keys, const Letter& letter) const {
  const std::string& type = exchange.type;
  Bindings found;
  for (const BindingDefinition& binding : bindings) {
    if (binding.source != exchange.name) continue;
    const auto takes = [&](const std::string& key) {
      if (type == "direct") return key == binding.key;
      if (type == "topic") return topic_matches(binding.key, key);
      return type != "headers" || headers_match(binding.arguments.view(), letter.headers.view());
    };
    if (std::ranges::any_of(keys, takes)) found.push_back(&binding);
  }
  if (type == "x-consistent-hash" && !found.empty()) return {chosen_by_hash(found, letter.key)};
  return found;
}

std::set<std::string> TopologyModel::route(const Letter& letter) const {
  std::vector<std::string> keys{letter.key};
  keys.insert(keys.end(), letter.cc.begin(), letter.cc.end());
  keys.insert(keys.end(), letter.bcc.begin(), letter.bcc.end());
  if (letter.exchange.empty()) return {keys.begin(), keys.end()};

  std::set<std::string> queues;
  std::set<std::string> visited;
  for (std::vector<std::string> waiting{letter.exchange}; !waiting.empty();) {
    const ExchangeDefinition* const exchange = find(waiting.back());
    waiting.pop_back();
    if (exchange == nullptr || !visited.insert(exchange->name).second) continue;
    const Bindings found = matches(*exchange, keys, letter);
    for (const BindingDefinition* binding : found) {
      binding->kind == DestinationKind::queue ? void(queues.insert(binding->destination))
                                              : waiting.push_back(binding->destination);
    }
    if (const auto alternate = alternate_of(*exchange); alternate && found.empty()) {
      waiting.push_back(*alternate);
    }
  }
  return queues;
}

}  // namespace tests::simulation
