#pragma once

#include "routing/core/context.hpp"
#include "routing/router.hpp"

namespace routing {

// Routes on every message that has died since the last call, with its x-death history.
void route_dead_letters(Context& context, Topology& topology, Router& router);

// By its headers; empty if it has not died.
std::optional<std::string_view> queue_of_last_death(const amqp::Message& message);
// The message with the exchange and the routing key that it had in that queue, and no x-death.
amqp::MessageRef revived(const amqp::Message& message);

}  // namespace routing
