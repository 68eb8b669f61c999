#include "server/cluster/registry.hpp"

#include "server/cluster/json_forms.hpp"
#include "server/text.hpp"

namespace server::cluster {

// These names, and those of Member, are stored in etcd and outlast an upgrade: see docs/storage.md.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Terms, size, secret_check)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Charter, id, terms, epoch, leader, members, in_sync)

namespace {

// The least that etcd grants with its default election time-out.
constexpr int lease_seconds = 2;

Json json_of(const Presence& presence) {
  Json object{{"member", presence.member},     {"terms", presence.terms},
              {"cluster", presence.cluster},   {"epoch", presence.epoch},
              {"has_data", presence.has_data}, {"has_definitions", presence.has_definitions}};
  if (presence.last) object["last"] = {presence.last->epoch, presence.last->number};
  return object;
}

Presence presence_in(const Json& object) {
  Presence presence{object.at("member"),         object.at("terms"),    object.at("cluster"),
                    object.at("epoch"),          object.at("has_data"), std::nullopt,
                    object.at("has_definitions")};
  if (object.contains("last")) presence.last = {object["last"].at(0), object["last"].at(1)};
  return presence;
}

std::string bytes_in(const Json& entry, const char* key) {
  return from_base64(entry.value(key, "")).value_or("");
}

}  // namespace

Registry::Registry(const EtcdSettings& settings, const std::string& cluster_name)
    : prefix_(fmt::format("/leveret/{}/", cluster_name)),
      etcd_(settings),
      etcd_for_lease_(settings) {
  renewer_.start();
}

View Registry::read() {
  std::string end = prefix_;
  ++end.back();
  const Json answer =
      etcd_.call("kv/range", {{"key", to_base64(prefix_)}, {"range_end", to_base64(end)}});
  View view;
  leases_.clear();
  try {
    if (!answer.contains("header")) throw EtcdError("what answers at --cluster-etcd is no etcd");
    for (const Json& entry : answer.value("kvs", Json::array())) {
      const std::string name = bytes_in(entry, "key").substr(prefix_.size());
      if (name == "leader") {
        view.leader_lease = number_in(entry, "lease");
      } else if (name == "charter") {
        view.charter = Json::parse(bytes_in(entry, "value")).get<Charter>();
        view.revision = number_in(entry, "mod_revision");
      } else if (name.starts_with("members/")) {
        view.present.push_back(presence_in(Json::parse(bytes_in(entry, "value"))));
        leases_[view.present.back().member.id] = number_in(entry, "lease");
      }
    }
  } catch (const Json::exception& failure) {
    throw EtcdError(
        fmt::format("a key under {} in etcd is malformed: {}", prefix_, failure.what()));
  }
  return view;
}

bool Registry::register_as(const Presence& self, const View& view) {
  const Presence* const stored = view.find(self.member.id);
  if (stored != nullptr && leases_.at(self.member.id) != lease_) {
    // This node's own before a restart, whose leader key would hold up an election.
    revoke(leases_.at(self.member.id));
  } else if (stored != nullptr && *stored == self) {
    return true;
  }
  if (lease_ == 0) {
    lease_ = number_in(etcd_.call("lease/grant", {{"TTL", lease_seconds}}), "ID");
    renewer_.wake();
  }
  transact(Json::array(), Json::array({put("members/" + self.member.id, json_of(self), lease_)}));
  return false;
}

Json Registry::is_unchanged(const View& view) const {
  return {{"key", to_base64(prefix_ + "charter")},
          {"target", "MOD"},
          {"result", "EQUAL"},
          {"mod_revision", std::to_string(view.revision)}};
}

Json Registry::put(const std::string& name, const Json& value, std::int64_t lease) const {
  return {{"request_put",
           {{"key", to_base64(prefix_ + name)},
            {"value", to_base64(text_of(value))},
            {"lease", std::to_string(lease)}}}};
}

bool Registry::transact(const Json& comparisons, const Json& changes) {
  return etcd_.call("kv/txn", {{"compare", comparisons}, {"success", changes}})
      .value("succeeded", false);
}

bool Registry::claim(const View& view, const Charter& charter) {
  // A key without a lease would never go.
  const std::int64_t lease = lease_;
  if (lease == 0) return false;
  const Json has_no_leader{{"key", to_base64(prefix_ + "leader")},
                           {"target", "CREATE"},
                           {"result", "EQUAL"},
                           {"create_revision", "0"}};
  Json changes = Json::array({put("leader", charter.leader, lease)});
  if (charter != view.charter) changes.push_back(put("charter", charter, 0));
  return transact(Json::array({is_unchanged(view), has_no_leader}), changes);
}

bool Registry::amend(const View& view, const Charter& charter) {
  return transact(Json::array({is_unchanged(view)}), Json::array({put("charter", charter, 0)}));
}

void Registry::resign() {
  const std::string key = to_base64(prefix_ + "leader");
  const Json is_ours{
      {"key", key}, {"target", "LEASE"}, {"result", "EQUAL"}, {"lease", std::to_string(lease_)}};
  transact(Json::array({is_ours}), Json::array({{{"request_delete_range", {{"key", key}}}}}));
}

void Registry::revoke(std::int64_t lease) {
  etcd_.call("lease/revoke", {{"ID", std::to_string(lease)}});
}

void Registry::leave() {
  renewer_.ask_to_stop();
  const std::int64_t lease = lease_.exchange(0);
  for (std::size_t left = etcd_.member_count(); lease != 0; --left) {
    try {
      return revoke(lease);
    } catch (const EtcdError&) {
      if (left == 1) throw;
    }
  }
}

void Registry::keep_alive() {
  using namespace std::chrono_literals;
  std::int64_t lease = lease_;
  try {
    // A lease that has expired comes back with no time to live.
    const Json request{{"ID", std::to_string(lease)}};
    if (lease != 0 &&
        number_in(etcd_for_lease_.call("lease/keepalive", request).value("result", Json::object()),
                  "TTL") <= 0) {
      lease_.compare_exchange_strong(lease, 0);
    }
    renewer_.rest(300ms);
  } catch (const std::exception&) {
    // The coordinator's own calls fail too, and it reports that.
    renewer_.rest(50ms);
  }
}

}  // namespace server::cluster
