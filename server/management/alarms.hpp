#pragma once

#include "server/identity.hpp"
#include "server/json.hpp"

// How the API and the command line tell of an alarm.
namespace server::management {

inline Json alarm_view(std::string_view resource) {
  return {{"node", node_name()}, {"resource", resource}};
}

// What it means for publishers, and why.
inline std::string effect_of_alarm(std::string_view resource, std::string_view reason) {
  return fmt::format(
      "{}: {}", resource == "store" ? "confirms are held up" : "publishers are blocked", reason);
}

}  // namespace server::management
