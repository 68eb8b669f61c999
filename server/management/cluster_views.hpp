#pragma once

#include "server/cluster/status.hpp"
#include "server/json.hpp"
#include "server/management/exposition.hpp"

namespace server::management {

Json member_view(const cluster::MemberStatus& member);
Json cluster_view(const cluster::Status& status);
void add_cluster_metrics(Exposition& out, const cluster::Status& status);

}  // namespace server::management
