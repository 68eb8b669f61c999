// The limits of virtual hosts and of users.

#include "server/catalog/records.hpp"
#include "server/management/listing.hpp"
#include "server/management/records.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {
namespace {

// Sets the limit that the path names, or removes it.
void change_limit(Call& call, Kind owner, Json& limits) {
  const std::string name = call["limit"];
  const bool removes = call.request.method == "DELETE";
  limits[name] = removes ? Json(0) : call.body().required("value");
  limits = validated([&] { return checked_limits(owner, limits); });
  if (removes) limits.erase(name);
}

Response change_vhost_limit(Call& call) {
  call.broker.administration.change([&](Edits& edits) {
    const RecordKey key = key_in(call, Kind::vhost_limits);
    Json record =
        call.broker.catalog.find(key).value_or(vhost_limits_record(key.vhost, Json::object()));
    change_limit(call, Kind::vhost, record["value"]);
    edits[key] = record["value"].empty() ? Previous{} : Previous{record};
  });
  return no_content();
}

Response change_user_limit(Call& call) {
  call.broker.administration.change([&](Edits& edits) {
    const RecordKey key = user_key(call["user"]);
    Json record = existing_record(call, key);
    change_limit(call, Kind::user, record["limits"]);
    edits[key] = std::move(record);
  });
  return no_content();
}

Response list_user_limits(Call& call) {
  const auto named = call.path.find("user");
  std::vector<Json> items;
  for (const Json& user : named ? std::vector<Json>(1, existing_record(call, user_key(*named)))
                                : call.broker.catalog.list(Kind::user)) {
    if (!user.at("limits").empty())
      items.push_back({{"user", user.at("name")}, {"value", user.at("limits")}});
  }
  return list(call, std::move(items));
}

}  // namespace

Routes limits_routes() {
  constexpr Role admin = Role::administrator;
  const auto list_vhost_limits = [](Call& call) {
    return list(call, records_in(call, call.monitored_hosts(), Kind::vhost_limits));
  };
  return {{"GET", "vhost-limits", Role::management, list_vhost_limits},
          {"GET", "vhost-limits/{vhost}", Role::management, list_vhost_limits},
          {"PUT", "vhost-limits/{vhost}/{limit}", admin, change_vhost_limit},
          {"DELETE", "vhost-limits/{vhost}/{limit}", admin, change_vhost_limit},
          {"GET", "user-limits", Role::monitoring, list_user_limits},
          {"GET", "user-limits/{user}", Role::monitoring, list_user_limits},
          {"PUT", "user-limits/{user}/{limit}", admin, change_user_limit},
          {"DELETE", "user-limits/{user}/{limit}", admin, change_user_limit}};
}

}  // namespace server::management
