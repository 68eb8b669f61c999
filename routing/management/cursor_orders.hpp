#pragma once

#include <optional>
#include <string>

#include "amqp/error.hpp"
#include "routing/stream/stream_options.hpp"

namespace routing {

struct Host;

// What an operator wants done to a named cursor.
struct CursorOrder {
  std::string user;
  std::string queue;
  std::string name;
  std::optional<StreamStart> start;  // Where it is to be made or moved; without one, it is deleted.
};

// True if the cursor was there before.
amqp::Result<bool> carry_out(Host& host, const CursorOrder& order);
// True while the cursor is still looking for the time that it was sent to.
amqp::Result<bool> is_under_way(const Host& host, const CursorOrder& order);

}  // namespace routing
