#include "server/management/api.hpp"

#include <set>

#include "server/management/authentication.hpp"
#include "server/management/metrics.hpp"
#include "server/management/paths.hpp"
#include "server/management/routes/all.hpp"
#include "server/text.hpp"
#include "storage/types.hpp"

namespace server::management {
namespace {

using http::Plan;
using http::Request;

// Some clients send an empty object with a GET. More would let strangers use up the room for
// bodies.
constexpr std::size_t largest_unread_body = routing::kib;

const Routes& api_routes() {
  static const Routes all = [] {
    Routes routes;
    for (const auto group :
         {backups_routes, bindings_routes, browsing_routes, clients_routes, cursors_routes,
          definitions_routes, exchanges_routes, health_routes, limits_routes, messages_routes,
          node_routes, parameters_routes, permissions_routes, policies_routes, queues_routes,
          session_routes, users_routes, vhosts_routes}) {
      std::ranges::move(group(), std::back_inserter(routes));
    }
    return routes;
  }();
  return all;
}

Plan answer_with(Response response) { return {.answer = std::move(response)}; }

Response response_of(const Refused& refused) {
  return http::refusal(refused.status, refused.error, refused.what());
}

http::Workers workers_for(const Route& route) {
  return route.workers.value_or(route.method == "GET" ? http::Workers::reading
                                                      : http::Workers::changing);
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
  static const Routes console = console_routes();
  return plan_without_login(broker, console, request);
}

Plan plan_metrics(Broker& broker, const Request& request) {
  return plan_without_login(broker, metrics_routes(), request);
}

}  // namespace server::management
