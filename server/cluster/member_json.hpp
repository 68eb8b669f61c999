#pragma once

#include "server/cluster/protocol/charter.hpp"
#include "server/json.hpp"

namespace server::cluster {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, id, name, host, port)

}  // namespace server::cluster
