#include "tests/fuzz/catalog_checks.hpp"

#include "server/catalog/lookups.hpp"
#include "tests/unit/expect.hpp"

namespace tests::fuzz {

using server::Kind;
using server::RecordKey;

std::vector<routing::SetRecord> as_stored(const server::Edits& records) {
  std::vector<routing::SetRecord> stored;
  for (routing::Change& change : server::to_changes(records)) {
    stored.push_back(std::get<routing::SetRecord>(std::move(change)));
  }
  return stored;
}

void use_as_at_start(const server::Catalog& catalog) {
  for (const RecordKey& key : catalog.keys(Kind::user)) {
    for (const auto* limit : {"max-connections", "max-channels", "max-queues"}) {
      server::limit_in(catalog.find(key), limit);
    }
  }
  for (const RecordKey& key : catalog.keys(Kind::permission)) {
    server::grant_of(catalog, key.vhost, key.name);
  }
  for (const RecordKey& key : catalog.keys(Kind::vhost)) {
    expect(catalog.find(key)->at("id").get<std::uint32_t>() > 0, "a virtual host has the id 0");
    server::limit_in(catalog.find({Kind::vhost_limits, key.vhost}), "max-connections");
    const routing::Policies policies = server::rules_of(catalog, key.vhost).policies;
    for (const auto& list : {policies.ordinary, policies.of_operator}) {
      for (const routing::PolicyRef& policy : list)
        routing::AppliedPolicies{policy}.merged_with({});
    }
  }
}

void use_as_at_login(const server::Catalog& catalog) {
  server::cluster_name(catalog);
  for (const RecordKey& key : catalog.keys(Kind::user)) {
    const auto user = server::user_named(catalog, key.name);
    expect(user.has_value(), "a user is not found by name");
    expect(!server::access::password_fits("", user->password) || !user->password.hash.empty(),
           "a user without a password can log in");
  }
}

}  // namespace tests::fuzz
