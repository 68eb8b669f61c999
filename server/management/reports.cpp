#include "server/management/reports.hpp"

namespace server::management {

routing::QueueLoad load_of(const HostList& hosts) {
  routing::QueueLoad total;
  for (const auto& host : hosts) {
    for (routing::Bookmark bookmark; !bookmark.done;) {
      total += host->inspect(
          [&](const routing::Inspector& inspector) { return inspector.load(bookmark); });
    }
  }
  return total;
}

routing::HostReport report_of(const HostList& hosts) {
  routing::HostReport total;
  for (const auto& host : hosts) total += host->inspect(std::mem_fn(&routing::Inspector::host));
  return total;
}

}  // namespace server::management
