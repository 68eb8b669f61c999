#include "server/catalog/record_survey.hpp"

#include "server/catalog/blueprint.hpp"
#include "server/catalog/lookups.hpp"
#include "server/catalog/records.hpp"
#include "server/catalog/stored_record.hpp"

namespace server {
namespace {

// Those that others refer to come first.
int rank_of(Kind kind) {
  if (kind == Kind::vhost || kind == Kind::user) return 0;
  return kind == Kind::internal ? 2 : 1;
}

std::string describe(const RecordKey& key) {
  const auto in_host = [&](std::string_view what) {
    return fmt::format("virtual host '{}', {} '{}'", key.vhost, what, key.name);
  };
  switch (key.kind) {
    case Kind::vhost: return fmt::format("virtual host '{}'", key.vhost);
    case Kind::vhost_limits: return fmt::format("virtual host '{}', limits", key.vhost);
    case Kind::user: return fmt::format("user '{}'", key.name);
    case Kind::global_parameter: return fmt::format("global parameter '{}'", key.name);
    case Kind::permission: return in_host("permissions of");
    case Kind::topic_permission: return in_host("topic permissions of");
    case Kind::policy: return in_host("policy");
    case Kind::operator_policy: return in_host("operator policy");
    case Kind::internal: break;
  }
  return fmt::format("the broker's own record '{}'", key.name);
}

}  // namespace

RecordSurvey::RecordSurvey(const std::vector<routing::SetRecord>& stored,
                           storage::check::Report& report)
    : report_(report) {
  std::multimap<int, std::pair<RecordKey, Json>> ranked;
  for (const auto& [name, text] : stored) {
    const auto [key, is_well_formed] = decode_record_key(name);
    ranked.insert({rank_of(key.kind),
                   {key, is_well_formed && text ? Json::parse(*text, nullptr, false) : Json{}}});
  }
  for (const auto& [rank, record] : ranked) {
    const auto& [key, value] = record;
    try {
      check(key, value);
      keep(key, value);
    } catch (const Invalid& mistake) {
      report_.add("{}: lost ({})", describe(key), mistake.what());
    } catch (const Json::exception&) {
      // Its text might quote a password's hash.
      report_.add("{}: lost (its record is malformed)", describe(key));
    }
  }
}

void RecordSurvey::check(const RecordKey& key, const Json& record) {
  const auto require = [&](const RecordKey& other) {
    if (!catalog_.contains(other)) throw Invalid("there is no {}", describe(other));
  };
  const auto claim_host_id = [&] {
    if (!host_names_.emplace(record.at("id").get<std::uint32_t>(), key.vhost).second) {
      throw Invalid("another virtual host has its id");
    }
  };
  if (!record.is_object()) throw Invalid("its record cannot be read");
  check_stored_record(key, record);
  Fields in{record, "its record"};
  switch (key.kind) {
    case Kind::vhost: return claim_host_id();
    case Kind::user:
    case Kind::global_parameter: return;
    case Kind::vhost_limits: return require(vhost_key(key.vhost));
    case Kind::policy:
    case Kind::operator_policy: compile_policy(record); return require(vhost_key(key.vhost));
    case Kind::permission:
    case Kind::topic_permission:
      key.kind == Kind::permission ? permission_record(key, in) : topic_permission_record(key, in);
      require(user_key(key.name));
      return require(vhost_key(key.vhost));
    case Kind::internal:
      if (key.name == deletion_key(key.vhost).name) return claim_host_id();
      if (key.name == import_key().name) {
        Blueprint unused;
        return read_definitions(Json::parse(in.required_text("file")), catalog_, {}, unused);
      }
  }
}

void RecordSurvey::keep(const RecordKey& key, const Json& record) {
  kept_[key] = record;
  catalog_.apply({{key, record}});
}

std::string RecordSurvey::name_of(storage::HostId host) {
  const auto id = static_cast<std::uint32_t>(host);
  if (const auto known = host_names_.find(id); known != host_names_.end()) return known->second;

  std::string name = fmt::format("recovered-{}", id);
  while (catalog_.contains(vhost_key(name))) name += '_';
  const Json nothing = Json::object();
  Fields defaults{nothing};
  Json record = vhost_record(name, defaults, {});
  record["id"] = id;
  keep(vhost_key(name), record);
  report_.add("virtual host '{}': this name is made up, for a virtual host whose record is lost",
              name);
  return host_names_[id] = name;
}

std::vector<routing::Change> RecordSurvey::finish() {
  const auto counter = catalog_.find(last_host_id_key());
  const std::uint32_t highest = host_names_.empty() ? 0 : host_names_.rbegin()->first;
  if ((counter ? counter->at("id").get<std::uint32_t>() : 0) < highest) {
    report_.add("the last id of a virtual host is lost or too low");
    keep(last_host_id_key(), {{"id", highest}});
  }
  if (!report_.is_sound() && catalog_.empty()) {
    report_.add("no user or virtual host is left, so the broker will start as a new one");
  } else if (!report_.is_sound() && catalog_.count(Kind::user) == 0) {
    report_.add("no user is left; after the repair, run leveret reset-password --administrator");
  }
  return to_changes(kept_);
}

}  // namespace server
