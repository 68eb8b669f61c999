#include "server/catalog/administration.hpp"

#include <set>

#include "server/catalog/lookups.hpp"
#include "server/catalog/topology_json.hpp"
#include "server/runtime/host_runner.hpp"
#include "server/runtime/hosts.hpp"

namespace server {
namespace {

using routing::Quota;
using routing::VirtualHost;

struct CountLimit {
  Kind kind;
  std::size_t most;
  std::string_view what;
};
constexpr std::array<CountLimit, 7> count_limits{
    {{Kind::vhost, 10'000, "virtual hosts"},
     {Kind::user, 100'000, "users"},
     {Kind::permission, 1'000'000, "permissions"},
     {Kind::topic_permission, 1'000'000, "topic permissions"},
     {Kind::policy, 50'000, "policies"},
     {Kind::operator_policy, 50'000, "operator policies"},
     {Kind::global_parameter, 1000, "global parameters"}}};

storage::HostId id_in(const Json& record) {
  return storage::HostId{record.at("id").get<std::uint32_t>()};
}

amqp::Error deleted(std::string_view what, std::string_view name) {
  return amqp::error(amqp::ReplyCode::connection_forced, "{} '{}' is deleted", what, name);
}

// The topologies as a definitions file, kept as text since that is far smaller.
Json import_record(const Blueprint& blueprint) {
  std::array<std::string, std::variant_size_v<routing::Definition>> sections;
  for (const auto& [vhost, definitions] : blueprint.topologies) {
    for (const routing::Definition& definition : definitions) {
      Json item = std::visit([](const auto& one) { return to_json(one); }, definition);
      item["vhost"] = vhost;
      std::string& section = sections.at(definition.index());
      section.append(section.empty() ? "" : ",").append(text_of(item));
    }
  }
  return {{"file", fmt::format(R"({{"exchanges":[{}],"queues":[{}],"bindings":[{}]}})", sections[0],
                               sections[1], sections[2])}};
}

// One host's part in an import. The host is frozen while this lasts.
class HostImport {
 public:
  HostImport(std::shared_ptr<HostRunner> host, std::vector<routing::Definition> definitions,
             std::optional<std::size_t> max_queues)
      : host_(std::move(host)), import_(std::move(definitions), max_queues) {
    host_->ask([](VirtualHost& one) { one.set_frozen(true); });
  }
  HostImport(const HostImport&) = delete;
  HostImport& operator=(const HostImport&) = delete;
  ~HostImport() {
    host_->tell([](VirtualHost& one) { one.set_frozen(false); });
  }

  const std::vector<std::string>& check() {
    while (!host_->ask([this](VirtualHost& one) { return one.check_some(import_); })) {
    }
    return import_.conflicts();
  }
  void apply() {
    while (!host_->ask([this](VirtualHost& one) { return one.apply_some(import_); })) {
    }
    host_->flush();
  }

 private:
  std::shared_ptr<HostRunner> host_;
  routing::Import import_;
};

}  // namespace

void Administration::recover() {
  Blueprint unfinished;
  const auto import = catalog_.find(import_key());
  if (import) {
    read_definitions(Json::parse(import->at("file").get_ref<const std::string&>()), catalog_, {},
                     unfinished);
  }
  Edits everything;
  HostsByName opened;
  for (const RecordKey& key : catalog_.keys(Kind::vhost)) {
    opened[key.vhost] =
        hosts_.open(key.vhost, id_in(*catalog_.find(key)), rules_of(catalog_, key.vhost),
                    std::move(unfinished.topologies[key.vhost]));
    everything[{Kind::vhost_limits, key.vhost}];
  }
  for (const RecordKey& key : catalog_.keys(Kind::user)) everything[key] = catalog_.find(key);
  update_users(everything);
  update_hosts(everything, opened);

  for (const RecordKey& key : catalog_.keys(Kind::internal, {}, deletion_key({}).name)) {
    finish_deletion(hosts_.open(key.vhost, id_in(*catalog_.find(key)), {}));
  }
  if (!import) return;
  for (const auto& [name, host] : opened) host->flush();
  store({{import_key(), std::nullopt}});
}

void Administration::change(const std::function<void(Edits&)>& plan) {
  const std::lock_guard lock{mutex_};
  Edits edits;
  plan(edits);
  check_counts(edits);
  add_dependents(edits);
  const HostsByName opened = open_new_hosts(edits);
  store(edits);
  enforce(edits, opened);
}

Blueprint Administration::import(const std::function<void(Blueprint&)>& plan) {
  const std::lock_guard lock{mutex_};
  Blueprint blueprint;
  plan(blueprint);
  Edits& edits = blueprint.records;
  check_counts(edits);
  // From the write of this record on, the import is as good as done.
  if (!blueprint.topologies.empty()) edits[import_key()] = import_record(blueprint);

  const HostsByName opened = open_new_hosts(edits);
  std::list<HostImport> imports;
  for (auto& [vhost, definitions] : std::exchange(blueprint.topologies, {})) {
    const auto limits = find_planned(blueprint, catalog_, {Kind::vhost_limits, vhost});
    const auto& found =
        imports
            .emplace_back(opened.contains(vhost) ? opened.at(vhost) : hosts_.find(vhost),
                          std::move(definitions), limit_in(limits, "max-queues"))
            .check();
    blueprint.conflicts.insert(blueprint.conflicts.end(), found.begin(), found.end());
  }
  if (!blueprint.conflicts.empty()) {
    for (const auto& [name, host] : opened) hosts_.close(host);
    return blueprint;
  }

  store(edits);
  // Before the policies, which may at once send dead letters to these exchanges and queues.
  for (HostImport& one : imports) one.apply();
  enforce(edits, opened);
  // Before the thaw, or a crash could bring back what a client has since deleted.
  if (!imports.empty()) store({{import_key(), std::nullopt}});
  return blueprint;
}

void Administration::add_dependents(Edits& edits) const {
  Edits more;
  std::set<std::string> users;
  for (const auto& [key, value] : edits) {
    if (value) continue;
    if (key.kind == Kind::user) users.insert(key.name);
    if (key.kind != Kind::vhost) continue;
    more[deletion_key(key.vhost)] = Json{{"id", catalog_.find(key)->at("id")}};
    for (const Kind kind : {Kind::permission, Kind::topic_permission, Kind::policy,
                            Kind::operator_policy, Kind::vhost_limits}) {
      for (const RecordKey& dependent : catalog_.keys(kind, key.vhost)) more[dependent];
    }
  }
  for (const Kind kind : {Kind::permission, Kind::topic_permission}) {
    for (const RecordKey& key : users.empty() ? std::vector<RecordKey>{} : catalog_.keys(kind)) {
      if (users.contains(key.name)) more[key];
    }
  }
  edits.merge(more);
}

void Administration::check_counts(const Edits& edits) const {
  for (const CountLimit& limit : count_limits) {
    const std::size_t added = std::ranges::count_if(edits, [&](const auto& edit) {
      return edit.first.kind == limit.kind && edit.second && !catalog_.contains(edit.first);
    });
    if (added > 0 && catalog_.count(limit.kind) + added > limit.most) {
      throw Invalid("there can be at most {} {}", limit.most, limit.what);
    }
  }
}

// Gives each new virtual host its id, and opens it, though not yet to clients.
Administration::HostsByName Administration::open_new_hosts(Edits& edits) {
  const auto counter = catalog_.find(last_host_id_key());
  auto last_id = static_cast<std::uint32_t>(counter ? id_in(*counter) : storage::HostId{});
  HostsByName opened;
  for (auto& [key, value] : edits) {
    if (key.kind != Kind::vhost || !value || value->contains("id")) continue;
    (*value)["id"] = ++last_id;
    opened[key.vhost] = hosts_.open(key.vhost, id_in(*value), {});
  }
  if (!opened.empty()) edits[last_host_id_key()] = Json{{"id", last_id}};
  return opened;
}

void Administration::store(const Edits& edits) {
  if (edits.empty()) return;
  hosts_.commit_records(to_changes(edits));
  catalog_.apply(edits);
}

void Administration::enforce(const Edits& edits, const HostsByName& opened) {
  for (const auto& [key, value] : edits) {
    if (key.kind == Kind::vhost && !value) finish_deletion(hosts_.find(key.vhost));
  }
  update_users(edits);
  update_hosts(edits, opened);
}

void Administration::update_users(const Edits& edits) {
  for (const auto& [key, value] : edits) {
    if (key.kind != Kind::user) continue;
    const routing::UserQuotas quotas = hosts_.quotas_of(key.name);
    quotas.connections->limit = limit_in(value, "max-connections").value_or(Quota::none);
    quotas.channels->limit = limit_in(value, "max-channels").value_or(Quota::none);
    quotas.queues->limit = limit_in(value, "max-queues").value_or(Quota::none);
    if (value) continue;
    if (quotas.connections->used() > 0) {
      for (const auto& host : hosts_.all()) {
        host->ask([name = key.name](VirtualHost& one) {
          one.close_connections_of(name, deleted("user", name));
        });
      }
    }
    hosts_.forget_quotas_if_unused(key.name);
  }
}

void Administration::update_hosts(const Edits& edits, const HostsByName& opened) {
  struct Update {
    bool has_new_rules = false;
    routing::Grants grants;
  };
  std::map<std::string, Update> updates;
  std::set<std::string> users;
  for (const auto& [key, value] : edits) {
    if (key.kind == Kind::user) {
      users.insert(key.name);
    } else if (key.kind == Kind::permission || key.kind == Kind::topic_permission) {
      updates[key.vhost].grants[key.name];
    } else if (key.kind != Kind::internal && key.kind != Kind::global_parameter) {
      updates[key.vhost].has_new_rules = true;
    }
  }
  // A user's tags are part of each of the user's grants.
  for (const RecordKey& key :
       users.empty() ? std::vector<RecordKey>{} : catalog_.keys(Kind::permission)) {
    if (users.contains(key.name)) updates[key.vhost].grants[key.name];
  }

  for (auto& [vhost, update] : updates) {
    const bool is_new = opened.contains(vhost);
    const auto host = is_new ? opened.at(vhost) : hosts_.find(vhost);
    if (!host) continue;
    for (auto& [user, grant] : update.grants) grant = grant_of(catalog_, vhost, user);
    host->ask([&grants = update.grants](VirtualHost& one) { one.update_grants(grants); });
    if (update.has_new_rules) {
      const auto limits = catalog_.find({Kind::vhost_limits, vhost});
      host->connections()->limit = limit_in(limits, "max-connections").value_or(Quota::none);
      host->ask([rules = rules_of(catalog_, vhost)](VirtualHost& one) { one.set_rules(rules); });
      host->wait_until([](const VirtualHost& one) { return !one.has_chores(); });
    }
    if (is_new) hosts_.list(host);
  }
}

void Administration::finish_deletion(const std::shared_ptr<HostRunner>& host) {
  host->stop(deleted("vhost", host->name()));
  host->ask([](VirtualHost& one) { one.dismantle(); });
  host->wait_until([](const VirtualHost& one) { return !one.has_chores(); });
  host->flush();
  hosts_.close(host);
  store({{deletion_key(host->name()), std::nullopt}});
}

}  // namespace server
