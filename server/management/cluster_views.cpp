#include "server/management/cluster_views.hpp"

namespace server::management {

Json member_view(const cluster::MemberStatus& member) {
  Json view{{"name", member.name},
            {"address", member.address},
            {"role", member.leads ? "leader" : "follower"},
            {"running", member.is_running},
            {"in_sync", member.is_in_sync},
            {"lag_entries", member.lag ? Json(*member.lag) : Json{}},
            {"lag_seconds", member.lag_seconds}};
  if (member.disk_free) view["disk_free"] = *member.disk_free;
  return view;
}

Json cluster_view(const cluster::Status& status) {
  Json view{{"name", status.name},      {"size", status.size},
            {"epoch", status.epoch},    {"etcd_reachable", status.reaches_etcd},
            {"in_sync", Json::array()}, {"members", Json::array()}};
  for (const cluster::MemberStatus& member : status.members) {
    if (member.leads) view["leader"] = member.name;
    if (member.is_in_sync) view["in_sync"].push_back(member.name);
    view["members"].push_back(member_view(member));
  }
  return view;
}

void add_cluster_metrics(Exposition& out, const cluster::Status& status) {
  out.add("leveret_cluster_leader", "1 if this node leads its cluster", status.leads);
  out.add("leveret_cluster_size", "The members that the cluster should have", status.size);
  out.add("leveret_cluster_epoch", "Rises with each election", status.epoch);
  out.add("leveret_cluster_etcd_reachable", "1 while this node reaches etcd", status.reaches_etcd);
  if (!status.leads) return;

  out.add("leveret_cluster_members_available", "Running members that have every commit",
          status.count_in_sync());
  Exposition::Table members{
      {{"leveret_cluster_member_running", "1 while a member is connected to the leader"},
       {"leveret_cluster_member_in_sync", "1 while a member is in the in-sync set"},
       {"leveret_cluster_member_lag_seconds", "Since a member last had the leader's whole log"}}};
  for (const cluster::MemberStatus& member : status.members) {
    members.add_row(labels({{"member", member.name}}),
                    std::array{member.is_running ? 1.0 : 0.0, member.is_in_sync ? 1.0 : 0.0,
                               member.lag_seconds});
  }
  out.add(std::move(members));
}

}  // namespace server::management
