#pragma once

#include "routing/client/access.hpp"
#include "routing/client/outlet.hpp"
#include "routing/commands.hpp"
#include "routing/host.hpp"

namespace routing {

// What every part of a channel needs: who is at its two ends.
struct Link {
  Host& host;
  Outlet& outlet;
  const ClientInfo& client;
  Access& access;
  ConnectionId connection;
  amqp::ChannelNumber channel;
  mutable MessageMeter meter;

  Context& context() const { return host.context; }
  // The host's count of deliveries is its queues'.
  void count_delivery(MessageStat stat) const { meter.add(stat, context().now.steady); }
  void count_publish(MessageStat stat, std::uint64_t amount = 1) const {
    meter.add(stat, context().now.steady, amount);
    context().stats.publishes.add(stat, context().now.steady, amount);
  }
  template <typename Method>
  void send(const Method& method) const {
    outlet.send(channel, method);
  }
};

// A count as a method carries it.
inline std::uint32_t wire_count(std::uint64_t count) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, UINT32_MAX));
}

}  // namespace routing
