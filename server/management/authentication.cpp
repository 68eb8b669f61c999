#include "server/management/authentication.hpp"

#include "server/text.hpp"

namespace server::management {

std::optional<std::string_view> bearer_token(const http::Request& request) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view authorization = request.header("authorization");
  if (lower_case(authorization.substr(0, scheme.size())) != scheme) return std::nullopt;
  return authorization.substr(scheme.size());
}

bool comes_from_another_site(const http::Request& request) {
  if (const std::string_view site = request.header("sec-fetch-site"); !site.empty()) {
    return site != "same-origin" && site != "none";
  }
  const std::string_view origin = request.header("origin");
  return !origin.empty() &&
         !lower_case(origin).ends_with("://" + lower_case(request.header("host")));
}

access::Verdict authenticate(Broker& broker, const http::Request& request) {
  const auto token = bearer_token(request);
  if (!token) {
    const auto credentials = access::from_http(request.header("authorization"));
    return credentials ? broker.gate.log_in(*credentials, request.peer)
                       : broker.gate.refuse(request.peer,
                                            "its Authorization header is not well-formed Basic");
  }
  const auto holder = broker.tokens.holder_of(*token);
  auto user = holder ? broker.gate.find_user(holder->name, request.peer) : std::nullopt;
  if (!user || user->password.hash != holder->password_hash) return {};
  return {std::move(user)};
}

std::optional<std::string> lack_of(const access::User& user, Role role) {
  if (!user.is(Role::management)) return "Not management user";
  if (user.is(role)) return std::nullopt;
  if (role == Role::policymaker) return "User not authorised to access object";
  return role == Role::monitoring ? "Not monitor user" : "Not administrator user";
}

}  // namespace server::management
