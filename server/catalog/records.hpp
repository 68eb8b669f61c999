#pragma once

#include "routing/definitions.hpp"
#include "routing/rules/policy.hpp"
#include "server/access/password.hpp"
#include "server/catalog/catalog.hpp"

// Makes the catalog's records from what users write, in a request or a definitions file alike.
// Each has the keys that RabbitMQ exports. A mistake throws Invalid.
namespace server {

// `previous` supplies what is left out.
Json vhost_record(const std::string& name, Fields& in, const std::optional<Json>& previous);
routing::QueueType default_queue_type(const Json& vhost);
Json user_record(const std::string& name, Fields& in, const std::optional<Json>& previous);
Json user_record(const std::string& name, const access::PasswordHash& password,
                 const std::vector<std::string>& tags, const Json& limits);

Json permission_record(const RecordKey& key, Fields& in);
Json full_permission_record(const RecordKey& key);
Json topic_permission_record(const RecordKey& key, Fields& in);
// Of either kind. Settings of RabbitMQ's that we cannot act on are refused; or, with `left_out`,
// moved there, which may leave the definition empty.
Json policy_record(const RecordKey& key, Fields& in, std::vector<std::string>* left_out = nullptr);
// A policy's settings, with `left_out` as above.
Json checked_definition(const Json& given, std::vector<std::string>* left_out);
Json global_parameter_record(const std::string& name, Fields& in);

// Of a user, or of a virtual host. A negative limit means none.
Json checked_limits(Kind owner, const Json& limits);
inline Json vhost_limits_record(const std::string& vhost, const Json& limits) {
  return {{"vhost", vhost}, {"value", checked_limits(Kind::vhost, limits)}};
}

// An empty permission grants nothing. `{username}` and `{vhost}` are filled in for a topic's.
routing::Pattern permission_pattern(const Json& record, std::string_view right);
routing::PolicyRef compile_policy(const Json& record);

}  // namespace server
