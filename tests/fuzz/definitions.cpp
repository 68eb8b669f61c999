// The input is a definitions file. It is imported into a new broker as Administration does it.

#include "server/catalog/blueprint.hpp"
#include "server/catalog/lookups.hpp"
#include "server/catalog/records.hpp"
#include "server/catalog/topology_json.hpp"
#include "tests/fuzz/catalog_checks.hpp"
#include "tests/fuzz/host.hpp"
#include "tests/fuzz/json_mutation.hpp"

namespace tests::fuzz {
namespace {

using routing::Definition;
using server::Blueprint;
using server::Catalog;
using server::Json;
using server::Kind;
using Topology = std::vector<Definition>;

const server::Edits& first_records() {
  static const server::Edits records = [] {
    const Json nothing = Json::object();
    server::Fields defaults{nothing};
    Json vhost = server::vhost_record("/", defaults, {});
    vhost["id"] = 1;
    return server::Edits{
        {server::vhost_key("/"), vhost},
        {server::user_key("guest"), server::user_record("guest", {}, {}, nothing)}};
  }();
  return records;
}

// Returns the conflicts; with any, nothing is applied.
std::vector<std::string> import_into(Host& host, const Topology& topology,
                                     std::optional<std::size_t> max_queues) {
  routing::Import import{topology, max_queues};
  while (!host->check_some(import)) {
  }
  if (!import.conflicts().empty()) return import.conflicts();
  while (!host->apply_some(import)) {
  }
  host->flush();
  expect(host.settle(), "the host never comes to rest");
  for (const std::string& warning : host.warnings) {
    expect(warning.find("backtracks") != std::string::npos, "after the check: {}", warning);
  }
  return {};
}

bool has(Host& host, const routing::ExchangeDefinition& exchange) {
  return host->inspect().exchange(exchange.name).has_value();
}
bool has(Host& host, const routing::QueueDefinition& queue) {
  return host->inspect().queue(queue.name).has_value();
}
bool has(Host& host, const routing::BindingDefinition& binding) {
  routing::Bookmark cursor;
  return std::ranges::count(host->inspect().bindings(cursor, {binding.source}), binding) == 1;
}

// An export has this form, and so has the record from which a start finishes an import.
std::string as_file(const std::string& vhost, const Topology& topology) {
  constexpr std::array sections{"exchanges", "queues", "bindings"};
  Json file = Json::object();
  for (const Definition& definition : topology) {
    Json item = std::visit([](const auto& one) { return server::to_json(one); }, definition);
    item["vhost"] = vhost;
    file[sections.at(definition.index())].push_back(std::move(item));
  }
  return server::text_of(file);
}

void check_topology(const Catalog& catalog, const std::string& vhost, const Topology& topology) {
  const routing::Rules rules = server::rules_of(catalog, vhost);
  MemoryStore store;
  Host host{store, {.name = vhost}};
  if (!import_into(host, topology, rules.max_queues).empty()) return;
  for (const Definition& definition : topology) {
    expect(std::visit([&](const auto& one) { return has(host, one); }, definition),
           "an import has left something out in silence");
  }
  host->set_rules(rules);
  expect(host.settle() && !host->has_chores(), "the policies never reach everything");

  const std::string exported = as_file(vhost, topology);
  Blueprint again;
  server::read_definitions(server::parse_json(exported), catalog, {}, again);
  expect(again.conflicts.empty() && again.skipped.empty(), "{} does not import", exported);
  expect(as_file(vhost, again.topologies[vhost]) == exported, "{} changes on import", exported);

  const auto stored = store.entries;
  Host restarted{store, {.name = vhost, .rules = rules}};
  const auto conflicts = import_into(restarted, again.topologies[vhost], rules.max_queues);
  expect(conflicts.empty(), "a second import has {} conflicts", conflicts.size());
  expect(store.entries == stored, "a second import changes the store");
}

void check_import(const Json& file, const std::optional<std::string>& only_vhost) {
  Catalog catalog{{}};
  catalog.apply(first_records());
  Blueprint blueprint;
  server::read_definitions(file, catalog, only_vhost, blueprint);
  if (!blueprint.conflicts.empty()) return;

  server::Edits& records = blueprint.records;
  for (auto& [key, record] : records) {
    expect(!only_vhost || key.vhost == *only_vhost, "an import reaches beyond its virtual host");
    if (key.kind == Kind::vhost) record->emplace("id", 2);
  }
  records.insert(first_records().begin(), first_records().end());
  const Catalog restarted{as_stored(records)};
  for (const auto& [key, record] : records) {
    expect(restarted.find(key) == record, "a record changes in the store");
  }
  use_as_at_start(restarted);
  use_as_at_login(restarted);
  for (const auto& [vhost, topology] : blueprint.topologies) {
    check_topology(restarted, vhost, topology);
  }
}

void run_definitions(std::string_view input) {
  Json file;
  try {
    file = server::parse_json(input);
  } catch (const server::Invalid&) {
    return;
  }
  if (!file.is_object()) return;
  const bool is_of_one = file.contains("original_vhost_name");
  check_import(file, is_of_one ? std::optional<std::string>{"/"} : std::nullopt);
}

Inputs seeds_of_definitions() {
  return {
      R"({"users": [{"name": "a", "password": "p", "tags": "administrator,impersonator",
        "limits": {"max-connections": 1, "max-channels": "2"}}]})",
      R"({"users": [{"name": "guest", "password_hash": "BwEJAwyGCusS4ePkScBCOpRQFNI=",
        "hashing_algorithm": "rabbit_password_hashing_md5", "tags": ["monitoring"]}]})",
      R"({"permissions": [{"user": "guest", "vhost": "/", "configure": "^a", "write": ".*",
        "read": ""}], "topic_permissions": [{"user": "guest", "vhost": "/", "exchange": "e",
        "write": "{username}", "read": "{vhost}"}]})",
      R"({"rabbit_version": "4", "global_parameters": [{"name": "cluster_name", "value": "c"}]})",
      R"({"vhosts": [{"name": "v", "description": "d", "limits": {"max-queues": 1},
        "metadata": {"tags": ["t"], "default_queue_type": "quorum"}}],
        "queues": [{"name": "q", "vhost": "v"}]})",
      R"({"parameters": [{"component": "vhost-limits", "vhost": "/", "name": "limits",
        "value": {"max-connections": 1}}, {"component": "operator_policy", "vhost": "/",
        "name": "o", "value": {"pattern": "", "definition": {"max-length": 1, "expires": 9}}}]})",
      R"({"policies": [{"vhost": "/", "name": "p", "pattern": "q", "apply-to": "queues",
        "priority": 1, "definition": {"message-ttl": 5, "dead-letter-exchange": "e",
        "overflow": "reject-publish", "max-age": "1D", "ha-mode": "all"}}],
        "queues": [{"name": "q", "vhost": "/", "type": "classic", "durable": "true"}]})",
      R"({"policies": [{"vhost": "/", "name": "p", "pattern": ".*", "apply-to": "exchanges",
        "definition": {"alternate-exchange": "e", "hash-header": "h"}}], "exchanges": [{"name":
        "e", "vhost": "/", "type": "x-consistent-hash", "arguments": {"hash-property":
        "timestamp"}}], "bindings": [{"vhost": "/", "source": "e", "destination": "amq.topic",
        "destination_type": "exchange", "routing_key": "2"}]})",
      R"({"original_vhost_name": "v", "limits": {"max-queues": 2}, "queues": [{"name": "q",
        "arguments": {"x-queue-type": "quorum", "x-delivery-limit": 3, "x-max-priority": 2,
        "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "k", "x-expires": 7,
        "x-single-active-consumer": true, "other": [1.5, null, {}]}}]})",
      R"({"exchanges": [{"name": "e", "vhost": "/", "type": "headers", "internal": true,
        "auto_delete": true}], "queues": [{"name": "q", "vhost": "/", "durable": false}],
        "bindings": [{"vhost": "/", "source": "e", "destination": "q", "destination_type":
        "queue", "arguments": {"x-match": "any", "h": 1}}, {"vhost": "/", "source": "amq.topic",
        "destination": "q", "destination_type": "queue", "routing_key": "a.*.#"}]})",
      R"({"exchanges": [{"name": "e", "vhost": "/", "type": "x-delayed-message"}], "queues":
        [{"name": "q", "vhost": "/", "arguments": {"x-queue-type": "stream"}}]})"};
}

}  // namespace

const Target definitions_target{"definitions", run_definitions, seeds_of_definitions, mutate_json};

}  // namespace tests::fuzz
