// Permissions and topic permissions.

#include "server/catalog/records.hpp"
#include "server/management/listing.hpp"
#include "server/management/records.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {
namespace {

auto permission_lister(Kind kind) {
  return [kind](Call& call) {
    const auto vhost = call.path.find("vhost");
    const auto user = call.path.find("user");
    if (vhost) existing_record(call, vhost_key(*vhost));
    if (user) existing_record(call, user_key(*user));
    std::vector<Json> found = call.broker.catalog.list(kind, vhost, user);
    if (vhost && user && found.empty()) throw no_such_object();
    return list(call, std::move(found));
  };
}

RecordKey permission_key(const Call& call) {
  return {Kind::permission, call["vhost"], call["user"]};
}

Response put_permission(Call& call, const RecordKey& key, Json (*read)(const RecordKey&, Fields&)) {
  return put_record(call, key, [&](const Previous&, Edits&) {
    const Catalog& catalog = call.broker.catalog;
    if (!catalog.contains(vhost_key(key.vhost)) || !catalog.contains(user_key(key.name))) {
      throw Invalid("vhost_or_user_not_found");
    }
    return read(key, call.body());
  });
}

Response put_topic_permission(Call& call) {
  return put_permission(
      call,
      {Kind::topic_permission, call["vhost"], call["user"], call.body().required_name("exchange")},
      topic_permission_record);
}

Response delete_topic_permissions(Call& call) {
  call.broker.administration.change([&](Edits& edits) {
    for (const RecordKey& key :
         call.broker.catalog.keys(Kind::topic_permission, call["vhost"], call["user"])) {
      if (call.path.find("exchange").value_or(key.exchange) == key.exchange) edits[key];
    }
    if (edits.empty()) throw no_such_object();
  });
  return no_content();
}

}  // namespace

Routes permissions_routes() {
  constexpr Role admin = Role::administrator;
  const auto permissions = permission_lister(Kind::permission);
  const auto topic_permissions = permission_lister(Kind::topic_permission);
  return {
      {"GET", "permissions", admin, permissions},
      {"GET", "vhosts/{vhost}/permissions", admin, permissions},
      {"GET", "users/{user}/permissions", admin, permissions},
      {"GET", "permissions/{vhost}/{user}", admin,
       [](Call& call) { return show(call, existing_record(call, permission_key(call))); }},
      {"PUT", "permissions/{vhost}/{user}", admin,
       [](Call& call) { return put_permission(call, permission_key(call), permission_record); }},
      {"DELETE", "permissions/{vhost}/{user}", admin,
       [](Call& call) { return delete_record(call, permission_key(call)); }},

      {"GET", "topic-permissions", admin, topic_permissions},
      {"GET", "vhosts/{vhost}/topic-permissions", admin, topic_permissions},
      {"GET", "users/{user}/topic-permissions", admin, topic_permissions},
      {"GET", "topic-permissions/{vhost}/{user}", admin, topic_permissions},
      {"PUT", "topic-permissions/{vhost}/{user}", admin, put_topic_permission},
      {"DELETE", "topic-permissions/{vhost}/{user}", admin, delete_topic_permissions},
      {"DELETE", "topic-permissions/{vhost}/{user}/{exchange}", admin, delete_topic_permissions}};
}

}  // namespace server::management
