// Virtual hosts.

#include "server/catalog/records.hpp"
#include "server/identity.hpp"
#include "server/management/listing.hpp"
#include "server/management/records.hpp"
#include "server/management/reports.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/views.hpp"

namespace server::management {
namespace {

Json vhost_view(Json record, const std::shared_ptr<HostRunner>& host) {
  Json object = vhost_settings(std::move(record));
  object["tracing"] = false;
  object["cluster_state"][node_name()] = "running";
  const routing::HostReport report = report_of({host});
  add_message_counts(object, load_of({host}));
  add_octets(object, report.octets);
  object["message_stats"] = message_stats(report.messages());
  return object;
}

Response list_vhosts(Call& call) {
  std::vector<Json> items;
  for (const auto& host : call.monitored_hosts()) {
    auto record = call.broker.catalog.find(vhost_key(host->name()));
    if (!record) continue;
    items.push_back(call.query.is_true("disable_stats") ? vhost_settings(std::move(*record))
                                                        : vhost_view(std::move(*record), host));
  }
  return list(call, std::move(items));
}

Response get_vhost(Call& call) {
  return show(call, vhost_view(existing_record(call, vhost_key(call["vhost"])), call.host()));
}

Response put_vhost(Call& call) {
  const std::string name = call["vhost"];
  if (call.body().flag("tracing", false)) throw Invalid("Leveret has no message tracing");
  return put_record(call, vhost_key(name), [&](const Previous& previous, Edits& edits) {
    if (const RecordKey creators{Kind::permission, name, call.user.name};
        !previous && call.broker.catalog.contains(user_key(creators.name))) {
      edits[creators] = full_permission_record(creators);
    }
    if (const Json& limits = call.body().object("limits"); !limits.empty()) {
      edits[{Kind::vhost_limits, name}] = vhost_limits_record(name, limits);
    }
    return vhost_record(name, call.body(), previous);
  });
}

}  // namespace

Routes vhosts_routes() {
  constexpr Role admin = Role::administrator;
  return {{"GET", "vhosts", Role::management, list_vhosts},
          {"GET", "vhosts/{vhost}", admin, get_vhost},
          {"PUT", "vhosts/{vhost}", admin, put_vhost},
          {"DELETE", "vhosts/{vhost}", admin,
           [](Call& call) { return delete_record(call, vhost_key(call["vhost"])); }}};
}

}  // namespace server::management
