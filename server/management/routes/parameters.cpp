// Parameters, global parameters and the cluster's name.

#include "server/catalog/lookups.hpp"
#include "server/catalog/records.hpp"
#include "server/management/listing.hpp"
#include "server/management/records.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {
namespace {

std::optional<Kind> kind_of(std::string_view component) {
  if (component == "operator_policy") return Kind::operator_policy;
  if (component == "vhost-limits") return Kind::vhost_limits;
  return std::nullopt;
}

Response list_parameters(Call& call) {
  const HostList hosts = call.hosts();
  const auto component = call.path.find("component");
  std::vector<Json> items;
  for (const Kind kind : {Kind::operator_policy, Kind::vhost_limits}) {
    if (component && kind_of(*component) != kind) continue;
    std::ranges::transform(records_in(call, hosts, kind), std::back_inserter(items), as_parameter);
  }
  return list(call, std::move(items));
}

RecordKey parameter_key(const Call& call) {
  const auto kind = kind_of(call["component"]);
  if (!kind || (kind == Kind::vhost_limits && call["name"] != "limits")) throw no_such_object();
  return key_in(call, *kind);
}

// Both components are there to bind policymakers.
void require_administrator(const Call& call) {
  if (!call.user.is(Role::administrator)) throw not_authorised("Not administrator user");
}

Response put_parameter(Call& call) {
  const auto kind = kind_of(call["component"]);
  call.host();
  if (!kind) throw Invalid("Validation failed\n\ncomponent {} not found\n", call["component"]);
  require_administrator(call);
  parameter_key(call);
  call.body().required("value");
  return put_in_vhost(call, *kind, [&](const RecordKey& key, const Previous&) {
    const Json& value = call.body().object("value");
    if (kind == Kind::vhost_limits) return vhost_limits_record(key.vhost, value);
    Fields in{value};
    Json record = policy_record(key, in);
    in.refuse_misspelt();
    return record;
  });
}

Response delete_parameter(Call& call) {
  const RecordKey key = parameter_key(call);
  require_administrator(call);
  return delete_record(call, key);
}

Response put_global(Call& call, const std::string& name, Fields& in) {
  return put_record(call, global_key(name),
                    [&](const Previous&, Edits&) { return global_parameter_record(name, in); });
}

Response put_cluster_name(Call& call) {
  const Json parameter{{"value", call.body().required_name("name")}};
  Fields in{parameter};
  put_global(call, "cluster_name", in);
  return no_content();
}

}  // namespace

Routes parameters_routes() {
  constexpr Role maker = Role::policymaker;
  return {{"GET", "parameters", maker, list_parameters},
          {"GET", "parameters/{component}", maker, list_parameters},
          {"GET", "parameters/{component}/{vhost}", maker, list_parameters},
          {"GET", "parameters/{component}/{vhost}/{name}", maker,
           [](Call& call) {
             return show(call, as_parameter(existing_record(call, parameter_key(call))));
           }},
          {"PUT", "parameters/{component}/{vhost}/{name}", maker, put_parameter},
          {"DELETE", "parameters/{component}/{vhost}/{name}", maker, delete_parameter},

          {"GET", "global-parameters", maker,
           [](Call& call) { return list(call, call.broker.catalog.list(Kind::global_parameter)); }},
          {"GET", "global-parameters/{name}", maker,
           [](Call& call) { return show(call, existing_record(call, global_key(call["name"]))); }},
          {"PUT", "global-parameters/{name}", maker,
           [](Call& call) { return put_global(call, call["name"], call.body()); }},
          {"DELETE", "global-parameters/{name}", maker,
           [](Call& call) { return delete_record(call, global_key(call["name"])); }},
          {"GET", "cluster-name", Role::management,
           [](Call& call) { return show(call, {{"name", cluster_name(call.broker.catalog)}}); }},
          {"PUT", "cluster-name", Role::administrator, put_cluster_name}};
}

}  // namespace server::management
