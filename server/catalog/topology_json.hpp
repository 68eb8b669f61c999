#pragma once

#include "routing/management/import.hpp"
#include "server/json.hpp"

// Exchanges, queues and bindings as definitions files and the API have them.
namespace server {

// Without "vhost". A queue's arguments always name its type.
Json to_json(const routing::ExchangeDefinition& exchange);
Json to_json(const routing::QueueDefinition& queue);
Json to_json(const routing::BindingDefinition& binding);

// Each throws Invalid.
routing::ExchangeDefinition read_exchange(std::string name, Fields& in, bool durable_by_default);
routing::QueueDefinition read_queue(std::string name, Fields& in, bool durable_by_default);
// The routing key and the arguments.
routing::BindingDefinition read_binding(std::string source, routing::DestinationKind kind,
                                        std::string destination, Fields& in);

}  // namespace server
