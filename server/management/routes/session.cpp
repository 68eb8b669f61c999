// Trading a password for a token, and giving the token up.

#include "server/management/authentication.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {
namespace {

Response start_session(Call& call) {
  // Or a stolen token could be renewed for ever.
  if (bearer_token(call.request)) throw not_authorised("a session starts with a password");
  return json_response({{"token", call.broker.tokens.issue(call.user)},
                        {"name", call.user.name},
                        {"tags", call.user.tags}});
}

Response end_session(Call& call) {
  if (const auto token = bearer_token(call.request)) call.broker.tokens.revoke(*token);
  return no_content();
}

}  // namespace

Routes session_routes() {
  Routes routes{{"POST", "session", Role::management, start_session},
                {"DELETE", "session", Role::management, end_session}};
  // A login must not wait behind a long change.
  for (Route& route : routes) route.workers = http::Workers::reading;
  return routes;
}

}  // namespace server::management
