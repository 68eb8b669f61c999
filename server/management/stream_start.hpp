#pragma once

#include "routing/stream/stream_options.hpp"
#include "server/json.hpp"

namespace server::management {

// From `offset` or `timestamp`; empty if there is neither. Throws Invalid.
std::optional<routing::StreamStart> read_stream_start(Fields& in);

}  // namespace server::management
