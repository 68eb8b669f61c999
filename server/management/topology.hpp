#pragma once

#include "server/management/call.hpp"
#include "server/runtime/host_runner.hpp"

// The queues and exchanges that a call names.
namespace server::management {

inline std::string exchange_in(const Call& call, const std::string& parameter) {
  return call[parameter] == "amq.default" ? "" : call[parameter];
}

inline std::optional<routing::QueueReport> find_queue(const Call& call, const std::string& name) {
  return call.host()->inspect(
      [&](const routing::Inspector& inspector) { return inspector.queue(name); });
}

inline std::optional<routing::ExchangeReport> find_exchange(const Call& call,
                                                            const std::string& name) {
  return call.host()->inspect(
      [&](const routing::Inspector& inspector) { return inspector.exchange(name); });
}

template <typename Report>
Report existing(std::optional<Report> report) {
  if (!report) throw no_such_object();
  return std::move(*report);
}

// AMQP would drop a line break, and take an empty name for a wish to be given one.
inline std::string declarable(const std::string& name) {
  if (name.empty() || name.find_first_of("\r\n") != std::string::npos) {
    throw Invalid("a name cannot be empty, or have a line break");
  }
  return name;
}

}  // namespace server::management
