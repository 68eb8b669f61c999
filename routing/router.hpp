#pragma once

#include <string_view>
#include <vector>

#include "amqp/message.hpp"
#include "routing/topology.hpp"

namespace routing {

inline constexpr std::string_view direct_reply_queue = "amq.rabbitmq.reply-to";

// Where a message goes.
struct Route {
  std::vector<Exchange*> exchanges;               // That it passes through.
  std::vector<Queue*> queues;                     // Each once.
  std::vector<std::string_view> reply_addresses;  // Keys that name a direct reply consumer.
  // The queues from this index on are reached only through an x-delayed-message exchange.
  std::size_t first_delayed = 0;
  bool reads_ids = false;  // One of the queues deduplicates, has groups or is compacted.
};

// Follows a message through exchanges and their alternates to its queues.
class Router {
 public:
  explicit Router(Topology& topology) : topology_(topology) {}

  // The result lasts until the next call.
  Route& route(Exchange& first, const amqp::Message& message);

 private:
  void follow_exchanges_from(std::size_t next, const amqp::Message& message);
  void match_by_queue_name();
  void visit(Destination& destination);

  Topology& topology_;
  std::uint64_t routing_ = 0;
  Route route_;
  // Kept between calls for their capacity.
  std::vector<std::string_view> keys_;
  std::vector<Destination*> matched_;
  std::vector<Exchange*> delaying_;  // Reached, and left until all others are through.
};

}  // namespace routing
