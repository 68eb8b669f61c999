#include "server/cluster/protocol/election.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace server::cluster {
namespace {

using Presences = std::vector<Presence>;

Bid waits(std::string why) { return {std::nullopt, std::move(why)}; }

Charter founded_by(const Presence& self, const Presences& all, std::string id) {
  Charter charter{std::move(id), self.terms, 0, self.member.id, {self.member}, {self.member.id}};
  for (const Presence& one : all) {
    charter.epoch = std::max({charter.epoch, one.epoch + 1, one.last->epoch + 1});
  }
  return charter;
}

// Every committed entry is on a majority, and then on each later leader. So among a majority that
// have kept their data, the latest log has them all. All must be there, since a leader of the old
// charter could otherwise go on with those who are not.
Bid bid_to_refound(const Presences& all, const Presence& self, const std::string& id) {
  const auto has_log = [&](const Presence& one) {
    return one.cluster == id && one.last->number > 0;
  };
  if (all.size() < self.terms.size) {
    return waits(fmt::format("etcd has no record of the cluster, and {} of its {} members are here",
                             all.size(), self.terms.size));
  }
  if (std::cmp_less(std::ranges::count_if(all, has_log), self.terms.majority())) {
    return waits("etcd has no record of the cluster, and most members have lost their data too");
  }
  const auto latest = std::ranges::max_element(all, {}, [&](const Presence& one) {
    return std::tuple{has_log(one), *one.last, one.member.id};
  });
  if (latest->member.id != self.member.id) return waits("another member has the latest data");
  return {founded_by(self, all, id)};
}

}  // namespace

std::optional<std::string> misfit(const Charter& charter, const Presence& self) {
  if (!self.cluster.empty() && self.cluster != charter.id) {
    return "this data directory belongs to another cluster of the same name";
  }
  if (self.terms.secret_check != charter.terms.secret_check) {
    return "the secret in --cluster-secret-file is not the cluster's";
  }
  if (self.terms.size != charter.terms.size) {
    return fmt::format("--cluster-size is {}, but the cluster's size is {}", self.terms.size,
                       charter.terms.size);
  }
  if (self.cluster.empty() && self.has_data && charter.leader != self.member.id) {
    return "this data directory holds a single node's data, which joining would replace; only a "
           "new cluster's first member may bring data";
  }
  return std::nullopt;
}

Bid bid_to_lead(const View& view, const Presence& self) {
  Charter charter = view.charter.value();
  const auto is_ahead = [&](const Presence& one) {
    return one.cluster == charter.id && one.epoch > charter.epoch;
  };
  if (is_ahead(self) || std::ranges::any_of(view.present, is_ahead)) {
    return waits("etcd's record of the cluster is older than its members, as after a restore");
  }
  if (!charter.in_sync.contains(self.member.id)) {
    std::vector<std::string_view> names;
    for (const Member& one : charter.members) {
      if (charter.in_sync.contains(one.id)) names.push_back(one.name);
    }
    return waits(
        fmt::format("only a member that is in sync may lead: {}",
                    names.empty() ? "there is none" : fmt::to_string(fmt::join(names, ", "))));
  }
  ++charter.epoch;
  charter.leader = self.member.id;
  std::erase_if(charter.members, [&](const Member& one) { return one.id == self.member.id; });
  charter.members.push_back(self.member);
  return {std::move(charter)};
}

Bid bid_to_found(const View& view, const Presence& self, bool has_waited, std::string new_id) {
  Presences all{self};
  for (const Presence& one : view.present) {
    if (one.member.id == self.member.id) continue;
    if (one.terms != self.terms) {
      // One that brings nothing is left out by a majority, and then refused.
      const auto agreeing = std::ranges::count(view.present, self.terms, &Presence::terms);
      if (!one.has_data && one.cluster.empty() &&
          static_cast<std::size_t>(agreeing) >= self.terms.majority()) {
        continue;
      }
      return waits(fmt::format("node '{}' has another secret or --cluster-size", one.member.name));
    }
    if (!one.last) return waits(fmt::format("node '{}' is not ready yet", one.member.name));
    all.push_back(one);
  }
  const auto joined =
      std::ranges::find_if(all, [](const Presence& one) { return !one.cluster.empty(); });
  if (joined != all.end()) return bid_to_refound(all, self, joined->cluster);

  if (self.has_data) return {founded_by(self, all, std::move(new_id))};
  if (std::ranges::any_of(all, &Presence::has_data)) return waits("another member brings the data");
  if (!self.has_definitions && std::ranges::any_of(all, &Presence::has_definitions)) {
    return waits("another member brings the definitions");
  }
  if (all.size() < (has_waited ? self.terms.majority() : self.terms.size)) {
    return waits(fmt::format("the cluster is new, and {} of its {} members are here", all.size(),
                             self.terms.size));
  }
  return {founded_by(self, all, std::move(new_id))};
}

}  // namespace server::cluster
