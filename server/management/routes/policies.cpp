// Policies and operator policies.

#include "server/catalog/records.hpp"
#include "server/management/listing.hpp"
#include "server/management/records.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {
namespace {

void add_policy_routes(Routes& routes, Kind kind, Role writer,
                       const std::array<std::string_view, 3>& paths) {
  const auto list_all = [kind](Call& call) {
    return list(call, records_in(call, call.hosts(), kind));
  };
  routes.insert(
      routes.end(),
      {{"GET", paths[0], Role::management, list_all},
       {"GET", paths[1], Role::management, list_all},
       {"GET", paths[2], Role::management,
        [kind](Call& call) { return show(call, existing_record(call, key_in(call, kind))); }},
       {"PUT", paths[2], writer,
        [kind](Call& call) {
          return put_in_vhost(call, kind, [&](const RecordKey& key, const Previous&) {
            return policy_record(key, call.body());
          });
        }},
       {"DELETE", paths[2], writer,
        [kind](Call& call) { return delete_record(call, key_in(call, kind)); }}});
}

}  // namespace

Routes policies_routes() {
  Routes routes;
  add_policy_routes(routes, Kind::policy, Role::policymaker,
                    {"policies", "policies/{vhost}", "policies/{vhost}/{name}"});
  add_policy_routes(
      routes, Kind::operator_policy, Role::administrator,
      {"operator-policies", "operator-policies/{vhost}", "operator-policies/{vhost}/{name}"});
  return routes;
}

}  // namespace server::management
