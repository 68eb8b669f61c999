#pragma once

#include "server/ctl/call.hpp"
#include "server/ctl/command.hpp"
#include "server/management/stream_start.hpp"

// The flags that name a place in a stream.
namespace ctl {

inline constexpr Flag offset_flag{"--offset", "OFFSET",
                                  "In a stream: a number, first, last, next, or an age such as 1h"};
inline constexpr Flag time_flag{"--timestamp", "SECONDS",
                                "In a stream: the first message at or after this Unix time"};

// The API's key for the flag that was given, and its value. Empty if neither was.
inline Json stream_start_in(const Call& call) {
  call.refuse_both(offset_flag.name, time_flag.name);
  Json start = Json::object();
  if (const auto offset = call.find(offset_flag.name)) start["offset"] = *offset;
  if (const auto time = call.integer(time_flag.name, 0, INT64_MAX)) {
    if (*time > server::management::latest_timestamp) {
      refuse("{}: expected a Unix time in seconds, not milliseconds", time_flag.name);
    }
    start["timestamp"] = *time;
  }
  return start;
}

}  // namespace ctl
