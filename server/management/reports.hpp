#pragma once

#include "server/management/call.hpp"
#include "server/runtime/host_runner.hpp"

// Reads the hosts a slice at a time, so that messages flow meanwhile.
namespace server::management {

// `slice` is a method of Inspector that takes a bookmark, or acts as one.
template <typename Slice, typename Visit>
void for_each_report(HostRunner& host, Slice slice, Visit visit) {
  for (routing::Bookmark bookmark; !bookmark.done;) {
    for (auto& report : host.inspect([&](const routing::Inspector& inspector) {
           return std::invoke(slice, inspector, bookmark);
         })) {
      visit(std::move(report));
    }
  }
}

routing::QueueLoad load_of(const HostList& hosts);
routing::HostReport report_of(const HostList& hosts);

}  // namespace server::management
