#pragma once

#include "server/catalog/administration.hpp"
#include "server/management/call.hpp"
#include "server/runtime/host_runner.hpp"

// The steps that the routes for the catalog's records share.
namespace server::management {

// A record as it was before a change; empty if there was none.
using Previous = std::optional<Json>;

inline Json existing_record(const Call& call, const RecordKey& key) {
  auto record = call.broker.catalog.find(key);
  if (!record) throw no_such_object();
  return std::move(*record);
}

// `make` is given the record as it was, and any further edits are made with it.
inline Response put_record(const Call& call, const RecordKey& key,
                           const std::function<Json(const Previous&, Edits&)>& make) {
  bool existed = false;
  call.broker.administration.change([&](Edits& edits) {
    const auto previous = call.broker.catalog.find(key);
    existed = previous.has_value();
    edits[key] = make(previous, edits);
    call.refuse_misspelt_keys();
  });
  return created_unless(existed);
}

inline Response delete_record(const Call& call, const RecordKey& key) {
  call.broker.administration.change([&](Edits& edits) {
    existing_record(call, key);
    edits[key];
  });
  return no_content();
}

// RabbitMQ's clients look for these words.
template <typename Make>
Json validated(Make make) {
  try {
    return make();
  } catch (const Invalid& mistake) {
    const std::string_view reason = mistake.what();
    if (reason.starts_with("key_missing") || reason == "not_json") throw;
    throw Invalid("Validation failed\n\n{}\n", reason);
  }
}

inline std::vector<Json> records_in(const Call& call, const HostList& hosts, Kind kind) {
  std::vector<Json> records;
  for (const auto& host : hosts)
    std::ranges::move(call.broker.catalog.list(kind, host->name()), std::back_inserter(records));
  return records;
}

// Throws unless the virtual host exists, and the user may use it.
inline RecordKey key_in(const Call& call, Kind kind) {
  if (call.broker.catalog.contains(vhost_key(call["vhost"])) && !call.may_use(call["vhost"])) {
    throw not_authorised("User not authorised to access object");
  }
  return {kind, call.host()->name(), kind == Kind::vhost_limits ? "" : call["name"]};
}

// `make` runs while the virtual host cannot be deleted.
inline Response put_in_vhost(Call& call, Kind kind,
                             const std::function<Json(const RecordKey&, const Previous&)>& make) {
  return put_record(call, key_in(call, kind), [&](const Previous& previous, Edits&) {
    const RecordKey key = key_in(call, kind);
    return validated([&] { return make(key, previous); });
  });
}

// A virtual host's record as users see it.
inline Json vhost_settings(Json record) {
  record.erase("id");
  Json metadata = record;
  metadata.erase("name");
  record["metadata"] = std::move(metadata);
  return record;
}

// Operator policies and virtual host limits, which RabbitMQ keeps as parameters.
inline Json as_parameter(Json record) {
  if (record.contains("value")) {
    record.update({{"component", "vhost-limits"}, {"name", "limits"}});
    return record;
  }
  Json parameter{
      {"component", "operator_policy"}, {"vhost", record.at("vhost")}, {"name", record.at("name")}};
  record.erase("vhost");
  record.erase("name");
  parameter["value"] = std::move(record);
  return parameter;
}

}  // namespace server::management
