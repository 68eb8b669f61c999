#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace bench {

enum class Routing : std::uint8_t { direct, fanout, topic };

// The shape of a run. Where a count is a limit, zero means that there is none.
struct Workload {
  std::string_view name;
  std::string_view summary;

  std::uint64_t publishers = 1;  // Zero reads back what an earlier run left.
  std::uint64_t queues = 1;
  std::uint64_t consumers = 1;  // Zero leaves the messages in their queues.
  Routing routing = Routing::direct;
  std::uint64_t bindings = 0;  // Of the topic exchange.
  std::uint64_t size = 1024;
  bool persistent = false;
  std::uint64_t confirm_window = 0;  // Per publisher; zero turns confirms off.
  std::uint64_t prefetch = 0;
  std::uint64_t ack_every = 0;  // Zero consumes in no-ack mode.
  std::uint64_t rate = 0;       // Messages a second, over all publishers.
  double duration_seconds = 10;
  std::uint64_t messages = 0;

  std::uint64_t consumer_connections = 0;
  std::uint64_t routing_keys = 0;  // How many of the topic bindings are used, in turn.
  std::uint64_t random_acks = 0;   // Deliveries that a consumer holds, to pick each ack from.
  std::uint64_t max_undelivered = 0;
  std::string queue_type;    // Empty for the broker's default.
  std::string queue_name;    // Empty for a unique one.
  bool keep_queues = false;  // After a run that succeeds.

  bool fills() const { return consumers == 0; }
  bool drains() const { return publishers == 0; }
  bool uses_streams() const { return queue_type == "stream"; }
  // How many queues each message goes to.
  std::uint64_t copies() const { return routing == Routing::fanout ? queues : 1; }

  // Gives the fields left at zero the values that follow from the others.
  void complete();
  // Fails, in terms of flags, if the fields contradict each other.
  void validate() const;
};

std::span<const Workload> named_workloads();
std::string_view name_of(Routing routing);

}  // namespace bench
