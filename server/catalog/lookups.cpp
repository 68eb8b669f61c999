#include "server/catalog/lookups.hpp"

#include "server/catalog/records.hpp"
#include "server/identity.hpp"

namespace server {
namespace {

std::optional<std::string>& default_cluster_name() {
  static std::optional<std::string> name;
  return name;
}

}  // namespace

std::optional<access::User> user_named(const Catalog& catalog, const std::string& name) {
  const auto record = catalog.find(user_key(name));
  if (!record) return std::nullopt;
  return access::User{name,
                      {record->at("password_hash").get<std::string>(),
                       record->at("hashing_algorithm").get<std::string>()},
                      record->at("tags").get<std::vector<std::string>>()};
}

std::string cluster_name(const Catalog& catalog) {
  const auto record = catalog.find(global_key("cluster_name"));
  return record ? record->at("value").get<std::string>()
                : default_cluster_name().value_or(node_name());
}

void set_default_cluster_name(std::string name) { default_cluster_name() = std::move(name); }

std::shared_ptr<const routing::Grant> grant_of(const Catalog& catalog, const std::string& vhost,
                                               const std::string& user) {
  const auto permission = catalog.find({Kind::permission, vhost, user});
  const auto account = user_named(catalog, user);
  if (!permission || !account) return nullptr;
  routing::Grant grant{permission_pattern(*permission, "configure"),
                       permission_pattern(*permission, "write"),
                       permission_pattern(*permission, "read"),
                       {},
                       account->has_tag("impersonator")};
  for (const Json& topic : catalog.list(Kind::topic_permission, vhost, user)) {
    grant.topics[topic.at("exchange").get<std::string>()] = {permission_pattern(topic, "write"),
                                                             permission_pattern(topic, "read")};
  }
  return std::make_shared<const routing::Grant>(std::move(grant));
}

routing::Rules rules_of(const Catalog& catalog, const std::string& vhost) {
  routing::Rules rules;
  for (const Json& policy : catalog.list(Kind::policy, vhost)) {
    rules.policies.ordinary.push_back(compile_policy(policy));
  }
  for (const Json& policy : catalog.list(Kind::operator_policy, vhost)) {
    rules.policies.of_operator.push_back(compile_policy(policy));
  }
  const auto record = catalog.find(vhost_key(vhost));
  if (record) rules.default_type = default_queue_type(*record);
  rules.max_queues = limit_in(catalog.find({Kind::vhost_limits, vhost}), "max-queues");
  return rules;
}

std::optional<std::size_t> limit_in(const std::optional<Json>& record, std::string_view name) {
  if (!record) return std::nullopt;
  const Json& limits = record->at(record->contains("limits") ? "limits" : "value");
  const auto limit = limits.find(name);
  if (limit == limits.end() || limit->get<std::int64_t>() < 0) return std::nullopt;
  return limit->get<std::size_t>();
}

}  // namespace server
