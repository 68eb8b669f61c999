#pragma once

#include "routing/stream/stream_options.hpp"
#include "server/json.hpp"

namespace server::management {

// The end of the year 9999. A later time was surely meant in milliseconds, and would skip all that
// a stream holds.
inline constexpr std::int64_t latest_timestamp = 253'402'300'799;

// From `offset` or `timestamp`; empty if there is neither. Throws Invalid.
std::optional<routing::StreamStart> read_stream_start(Fields& in);

}  // namespace server::management
