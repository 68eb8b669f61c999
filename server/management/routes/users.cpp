// Users.

#include <set>

#include "server/catalog/records.hpp"
#include "server/management/listing.hpp"
#include "server/management/records.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {
namespace {

Response put_user(Call& call) {
  return put_record(call, user_key(call["user"]), [&](const Previous& previous, Edits&) {
    return user_record(call["user"], call.body(), previous);
  });
}

Response delete_users(Call& call) {
  call.body().required("users");
  const std::vector<std::string> names = *call.body().list("users");
  call.broker.administration.change([&](Edits& edits) {
    for (const std::string& name : names) {
      if (call.broker.catalog.contains(user_key(name))) edits[user_key(name)];
    }
  });
  return no_content();
}

Response list_users_without_permissions(Call& call) {
  std::set<std::string> permitted;
  for (const RecordKey& key : call.broker.catalog.keys(Kind::permission))
    permitted.insert(key.name);
  std::vector<Json> users = call.broker.catalog.list(Kind::user);
  std::erase_if(users, [&](const Json& user) {
    return permitted.contains(user.at("name").get<std::string>());
  });
  return list(call, std::move(users));
}

}  // namespace

Routes users_routes() {
  constexpr Role admin = Role::administrator;
  return {{"GET", "whoami", Role::management,
           [](Call& call) {
             return show(
                 call,
                 {{"name", call.user.name}, {"tags", call.user.tags}, {"is_internal_user", true}});
           }},
          {"GET", "auth/hash_password/{password}", admin,
           [](Call& call) {
             return json_response({{"ok", access::hash_password(call["password"]).hash}});
           }},

          {"GET", "users", admin,
           [](Call& call) { return list(call, call.broker.catalog.list(Kind::user)); }},
          {"GET", "users/without-permissions", admin, list_users_without_permissions},
          {"POST", "users/bulk-delete", admin, delete_users},
          {"GET", "users/{user}", admin,
           [](Call& call) { return show(call, existing_record(call, user_key(call["user"]))); }},
          {"PUT", "users/{user}", admin, put_user},
          {"DELETE", "users/{user}", admin,
           [](Call& call) { return delete_record(call, user_key(call["user"])); }}};
}

}  // namespace server::management
