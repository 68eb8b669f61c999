#pragma once

#include "routing/commands.hpp"

// The headers that put off a message's delivery.
namespace routing {

// Notes x-deliver-after and x-deliver-at in `traits`.
amqp::MaybeError read_delay(amqp::TableView headers, Traits& traits);

// Makes a message into what leaves an x-delayed-message exchange. Changes nothing if it fails.
amqp::MaybeError apply_exchange_delay(amqp::MessageRef& message, Traits& traits);

// A header that holds a number in a range, in any form that a client may give one; rounded up.
amqp::Result<std::int64_t> number_in_header(const amqp::Field& header, std::int64_t lowest,
                                            std::int64_t highest, std::string_view meaning);

}  // namespace routing
