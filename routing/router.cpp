#include "routing/router.hpp"

#include <algorithm>

#include "routing/notes.hpp"

namespace routing {

// Flattened, since every publish comes here and most find one queue at once.
[[gnu::flatten]] Route& Router::route(Exchange& first, const amqp::Message& message) {
  ++routing_;
  route_.exchanges.clear();
  route_.queues.clear();
  route_.reply_addresses.clear();
  route_.reads_ids = false;
  keys_.clear();
  keys_.push_back(message.routing_key());
  if (!message.notes().empty()) {
    notes::for_each_extra_key(message.notes(),
                              [this](std::string_view key) { keys_.push_back(key); });
    std::sort(keys_.begin() + 1, keys_.end());
    keys_.erase(std::unique(keys_.begin() + 1, keys_.end()), keys_.end());
  }

  visit(first);
  follow_exchanges_from(0, message);
  route_.first_delayed = route_.queues.size();
  while (!delaying_.empty()) {
    route_.exchanges.push_back(delaying_.back());
    delaying_.pop_back();
    follow_exchanges_from(route_.exchanges.size() - 1, message);
  }
  return route_;
}

void Router::follow_exchanges_from(std::size_t next, const amqp::Message& message) {
  // By index, since each may add more.
  while (next < route_.exchanges.size()) {
    Exchange& exchange = *route_.exchanges[next++];
    if (exchange.definition().name.empty()) {
      match_by_queue_name();
      continue;
    }
    matched_.clear();
    exchange.matcher().match({keys_, message.properties()}, matched_);
    for (Destination* destination : matched_) visit(*destination);
    if (const auto& alternate = exchange.alternate(); alternate && matched_.empty()) {
      if (Exchange* const found = topology_.find_exchange(*alternate)) visit(*found);
    }
  }
}

void Router::match_by_queue_name() {
  for (const std::string_view key : keys_) {
    if (Queue* const queue = topology_.find_queue(key)) {
      visit(*queue);
    } else if (key.starts_with(direct_reply_queue)) {
      route_.reply_addresses.push_back(key);
    }
  }
}

void Router::visit(Destination& destination) {
  if (std::exchange(destination.last_routing, routing_) == routing_) return;
  if (destination.kind == DestinationKind::queue) {
    const QueueOptions& options =
        route_.queues.emplace_back(static_cast<Queue*>(&destination))->options();
    route_.reads_ids = route_.reads_ids || options.reads_ids();
  } else {
    auto& exchange = static_cast<Exchange&>(destination);
    (exchange.delays() ? delaying_ : route_.exchanges).push_back(&exchange);
  }
}

}  // namespace routing
