#include "server/management/api.hpp"

#include <set>

#include "server/access/gate.hpp"
#include "server/management/console_files.hpp"
#include "server/management/metrics.hpp"
#include "server/text.hpp"
#include "storage/types.hpp"

namespace server::management {
namespace {

using http::Plan;
using http::Request;

constexpr std::string_view bearer = "Bearer ";
// Some clients send an empty object with a GET. More would let strangers use up the room for
// bodies.
constexpr std::size_t largest_unread_body = routing::kib;

Routes session_routes() {
  return {{"POST", "session", Role::management,
           [](Call& call) {
             // Or a stolen token could be renewed for ever.
             if (call.request.header("authorization").starts_with(bearer)) {
               throw not_authorised("a session starts with a password");
             }
             return json_response({{"token", call.broker.tokens.issue(call.user)},
                                   {"name", call.user.name},
                                   {"tags", call.user.tags}});
           }},
          {"DELETE", "session", Role::management, [](Call& call) {
             const std::string_view authorization = call.request.header("authorization");
             if (authorization.starts_with(bearer))
               call.broker.tokens.revoke(authorization.substr(bearer.size()));
             return no_content();
           }}};
}

const Routes& api_routes() {
  static const Routes all = [] {
    Routes routes;
    for (const auto group : {access_routes, backup_routes, browsing_routes, client_routes,
                             cursor_routes, definition_routes, health_routes, message_routes,
                             node_routes, parameter_routes, session_routes, topology_routes}) {
      std::ranges::move(group(), std::back_inserter(routes));
    }
    return routes;
  }();
  return all;
}

std::string_view path_of(const Request& request) {
  std::string_view path = std::string_view{request.target}.substr(0, request.target.find('?'));
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

// The parameters are still encoded.
using Captures = std::vector<std::pair<std::string_view, std::string_view>>;

std::optional<Captures> match(std::string_view pattern,
                              const std::vector<std::string_view>& segments) {
  const auto expected = split(pattern, '/');
  if (expected.size() != segments.size()) return std::nullopt;
  Captures captures;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (const std::string_view one = expected[index]; one.starts_with('{')) {
      captures.emplace_back(one.substr(1, one.size() - 2), segments[index]);
    } else if (one != segments[index]) {
      return std::nullopt;
    }
  }
  return captures;
}

Parameters decode(const Captures& captures) {
  Parameters parameters;
  for (const auto& [name, encoded] : captures) {
    auto value = percent_decode(encoded);
    if (!value) throw Invalid("the path has a malformed percent-escape");
    if (name != "properties_key" && name != "password")
      check_name(fmt::format("the {} in the path", name), *value);
    parameters.add(std::string{name}, std::move(*value));
  }
  return parameters;
}

Plan answer_with(Response response) { return {.answer = std::move(response)}; }

Response response_of(const Refused& refused) {
  return http::refusal(refused.status, refused.error, refused.what());
}

http::Workers workers_for(const Route& route) {
  if (route.pattern.starts_with("health") || route.pattern.starts_with("aliveness"))
    return http::Workers::health;
  return route.method == "GET" || route.pattern == "session" ? http::Workers::reading
                                                             : http::Workers::changing;
}

Plan plan_for(Broker& broker, const Route& route, const Captures& captures, access::User user) {
  return {.work =
              [&broker, &route, captures, user = std::move(user)](const Request& request) {
                try {
                  Call call{broker, request, user, decode(captures)};
                  return route.handle(call);
                } catch (const Invalid& mistake) {
                  return http::refusal(400, "bad_request", mistake.what());
                } catch (const Refused& refused) {
                  return response_of(refused);
                } catch (const storage::StorageError&) {
                  return http::refusal(
                      503, "unavailable",
                      "the store has failed; the request may or may not have taken effect");
                }
              },
          .largest_body = route.method == "GET" ? largest_unread_body : route.largest_body,
          .workers = workers_for(route)};
}

// A browser sends a remembered Basic login with any site's request.
bool comes_from_another_site(const Request& request) {
  if (const std::string_view site = request.header("sec-fetch-site"); !site.empty()) {
    return site != "same-origin" && site != "none";
  }
  const std::string_view origin = request.header("origin");
  return !origin.empty() &&
         !lower_case(origin).ends_with("://" + lower_case(request.header("host")));
}

access::Verdict authenticate(Broker& broker, const Request& request) {
  const std::string_view authorization = request.header("authorization");
  if (!authorization.starts_with(bearer)) {
    const auto credentials = access::from_http(authorization);
    return credentials ? broker.gate.log_in(*credentials, request.peer)
                       : broker.gate.refuse(request.peer,
                                            "its Authorization header is not well-formed Basic");
  }
  const auto holder = broker.tokens.holder_of(authorization.substr(bearer.size()));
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

Plan plan_behind_login(Broker& broker, const Request& request, const Route& route,
                       const Captures& captures) {
  if (!route.role) return plan_for(broker, route, captures, {});
  if (route.method != "GET" && comes_from_another_site(request)) {
    return answer_with(
        http::refusal(403, "forbidden", "another site's page may not change anything"));
  }
  if (request.header("authorization").empty()) {
    return answer_with(
        {.status = 401, .headers = {{"WWW-Authenticate", R"(Basic realm="RabbitMQ Management")"}}});
  }
  access::Verdict verdict = authenticate(broker, request);
  Plan plan;
  if (!verdict.user) {
    plan.answer = http::refusal(401, "not_authorized",
                                verdict.advice.empty() ? "Not_Authorized" : verdict.advice);
  } else if (const auto reason = lack_of(*verdict.user, *route.role)) {
    plan.answer = response_of(not_authorised(*reason));
  } else {
    plan = plan_for(broker, route, captures, std::move(*verdict.user));
  }
  plan.delay = verdict.delay;
  return plan;
}

// Calls `serve` with the first route that fits.
template <typename Serve>
Plan dispatch(const Routes& routes, std::string_view path, const Request& request, Serve serve) {
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view{request.method};
  const auto segments = split(path, '/');
  std::set<std::string_view> allowed;
  for (const Route& route : routes) {
    const auto captures = match(route.pattern, segments);
    if (!captures) continue;
    if (route.method == method) return serve(route, *captures);
    allowed.insert(route.method);
    if (route.method == "GET") allowed.insert("HEAD");
  }
  if (allowed.empty()) return answer_with(response_of(no_such_object()));
  std::string list;
  for (const std::string_view one : allowed) list.append(list.empty() ? "" : ", ").append(one);
  return answer_with({.status = 405, .headers = {{"Allow", list}}});
}

const Routes& console_routes() {
  static const Routes all = [] {
    Routes routes;
    for (const ConsoleFile& file : console_files()) {
      routes.push_back(
          {"GET", file.path == "/index.html" ? "/" : file.path, Role::management, [&file](Call&) {
             return Response{200, std::string{file.content_type}, std::string{file.bytes}};
           }});
    }
    return routes;
  }();
  return all;
}

Plan plan_without_login(Broker& broker, const Routes& routes, const Request& request) {
  return dispatch(routes, path_of(request), request,
                  [&](const Route& route, const Captures& captures) {
                    return plan_for(broker, route, captures, {});
                  });
}

}  // namespace

Plan plan_management(Broker& broker, const Request& request) {
  constexpr std::string_view prefix = "/api/";
  const std::string_view path = path_of(request);
  const auto serve = [&](const Route& route, const Captures& captures) {
    return plan_behind_login(broker, request, route, captures);
  };
  if (path.starts_with(prefix))
    return dispatch(api_routes(), path.substr(prefix.size()), request, serve);
  if (path.starts_with("/metrics")) return dispatch(metrics_routes(), path, request, serve);
  return plan_without_login(broker, console_routes(), request);
}

Plan plan_metrics(Broker& broker, const Request& request) {
  return plan_without_login(broker, metrics_routes(), request);
}

}  // namespace server::management
