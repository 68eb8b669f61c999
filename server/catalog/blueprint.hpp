#pragma once

#include "routing/management/import.hpp"
#include "server/catalog/catalog.hpp"

namespace server {

// What a definitions file asks for.
struct Blueprint {
  Edits records;
  std::map<std::string, std::vector<routing::Definition>> topologies;  // By virtual host.
  std::vector<std::string> skipped;    // The parts that we cannot act on, and why.
  std::vector<std::string> conflicts;  // With any of these, nothing may be imported.
};

// Reads a file of RabbitMQ 3 or 4, or of ours, into `blueprint`. What it refers to may be in the
// catalog, or already in the blueprint. With `vhost`, it is the file of one virtual host, and goes
// into that one. Throws Invalid if it is no object.
void read_definitions(const Json& file, const Catalog& catalog,
                      const std::optional<std::string>& vhost, Blueprint& blueprint);

// The record as it will be once the blueprint is applied.
std::optional<Json> find_planned(const Blueprint& blueprint, const Catalog& catalog,
                                 const RecordKey& key);

}  // namespace server
