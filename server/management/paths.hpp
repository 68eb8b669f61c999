#pragma once

#include "server/management/call.hpp"

// Matches a request's path with a route's pattern.
namespace server::management {

// Without the query, and without a trailing slash.
std::string_view path_of(const http::Request& request);

// The parameters are still encoded.
using Captures = std::vector<std::pair<std::string_view, std::string_view>>;

std::optional<Captures> match(std::string_view pattern,
                              const std::vector<std::string_view>& segments);
// Throws Invalid.
Parameters decode(const Captures& captures);

}  // namespace server::management
