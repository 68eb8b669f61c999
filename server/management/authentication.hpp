#pragma once

#include "server/access/gate.hpp"
#include "server/management/call.hpp"

// Who sent a request, and whether they may.
namespace server::management {

std::optional<std::string_view> bearer_token(const http::Request& request);

// A browser sends a remembered Basic login with any site's request.
bool comes_from_another_site(const http::Request& request);
access::Verdict authenticate(Broker& broker, const http::Request& request);
// Why `user` may not use a route for `role`, in RabbitMQ's words. Empty if they may.
std::optional<std::string> lack_of(const access::User& user, Role role);

}  // namespace server::management
