#pragma once

#include "routing/rules/grant.hpp"
#include "routing/settings.hpp"
#include "server/access/user.hpp"
#include "server/catalog/catalog.hpp"

// What the catalog's records mean, in the forms that the broker works with.
namespace server {

std::optional<access::User> user_named(const Catalog& catalog, const std::string& name);

// The stored name, or else the default, or else the node's.
std::string cluster_name(const Catalog& catalog);
// For a cluster, whose name must not change with its leader. Call it before any thread starts.
void set_default_cluster_name(std::string name);

// Null if the user has no permissions there.
std::shared_ptr<const routing::Grant> grant_of(const Catalog& catalog, const std::string& vhost,
                                               const std::string& user);
routing::Rules rules_of(const Catalog& catalog, const std::string& vhost);

// From a record of a user, or of a virtual host's limits. Empty if there is no such limit.
std::optional<std::size_t> limit_in(const std::optional<Json>& record, std::string_view name);

}  // namespace server
