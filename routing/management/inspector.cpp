#include "routing/management/inspector.hpp"

#include "routing/client/client.hpp"
#include "routing/stream/stream.hpp"

namespace routing {
namespace {

// Some tens of microseconds' work.
class Slice {
 public:
  explicit Slice(int steps = 256) : steps_(steps) {}

  // Visits the entries of `map` from `key` on, while `visit` finishes each. If the slice ends
  // first, `key` is where to go on. If not, it is made ready for another map, and this is true.
  template <typename Map, typename Key, typename Visit>
  bool walk(const Map& map, Key& key, Visit visit) {
    for (auto entry = map.lower_bound(key); entry != map.end(); ++entry) {
      if (steps_-- <= 0 || !visit(entry->second)) {
        key = entry->first;
        return false;
      }
    }
    key = {};
    return true;
  }
  bool take_step() { return steps_-- > 0; }

 private:
  int steps_;
};

template <typename Map>
auto reports_of(const Map& map, Bookmark& bookmark, Now now) {
  std::vector<decltype(map.begin()->second->report(now))> reports;
  bookmark.done = Slice{}.walk(map, bookmark.name, [&](const auto* one) {
    reports.push_back(one->report(now));
    return true;
  });
  return reports;
}

// Visits the open channels of the listed clients.
template <typename Visit>
void walk_sessions(const std::map<ConnectionId, Client>& clients, Bookmark& bookmark, Visit visit) {
  Slice slice;
  bookmark.done = slice.walk(clients, bookmark.connection, [&](const Client& client) {
    return !client.is_listed() ||
           slice.walk(client.channels(), bookmark.channel, [&](const Channel& channel) {
             return channel.session() == nullptr || visit(*channel.session(), slice);
           });
  });
}

}  // namespace

HostReport Inspector::host() const {
  const SteadyTime now = host_.context.now.steady;
  const HostStats<Meter>& stats = host_.context.stats;
  HostReport report;
  report.publishes = stats.publishes.read(now);
  for (std::size_t type = 0; type < stats.by_type.size(); ++type) {
    report.by_type[type] = {stats.by_type[type].deliveries.read(now),
                            stats.by_type[type].dead_letters.read(now)};
  }
  report.churn = stats.churn.read(now);
  report.octets = stats.octets.read(now);
  report.enqueued = stats.enqueued;
  report.duplicates = stats.duplicates;
  report.exchanges = host_.topology.exchanges_by_name().size();
  report.unreadable_queues = host_.context.unreadable_queues;
  return report;
}

QueueLoad Inspector::load(Bookmark& bookmark) const {
  QueueLoad total;
  bookmark.done =
      Slice{1024}.walk(host_.topology.queues_by_name(), bookmark.name, [&](const Queue* queue) {
        total += queue->load(host_.context.now);
        return true;
      });
  return total;
}

std::optional<QueueReport> Inspector::queue(std::string_view name) const {
  const Queue* const found = host_.topology.find_queue(name);
  return found == nullptr ? std::nullopt : std::optional{found->report(host_.context.now)};
}

std::vector<QueueReport> Inspector::queues(Bookmark& bookmark) const {
  return reports_of(host_.topology.queues_by_name(), bookmark, host_.context.now);
}

std::optional<ExchangeReport> Inspector::exchange(std::string_view name) const {
  const Exchange* const found = host_.topology.find_exchange(name);
  return found == nullptr ? std::nullopt : std::optional{found->report(host_.context.now)};
}

std::vector<ExchangeReport> Inspector::exchanges(Bookmark& bookmark) const {
  return reports_of(host_.topology.exchanges_by_name(), bookmark, host_.context.now);
}

std::vector<BindingDefinition> Inspector::bindings(Bookmark& bookmark,
                                                   const BindingFilter& filter) const {
  std::vector<BindingDefinition> found;
  Slice slice;
  const auto list = [&](const Exchange* source) {
    BindingDefinition from;
    if (filter.destination) std::tie(from.kind, from.destination) = *filter.destination;
    if (bookmark.binding && bookmark.binding->source == source->definition().name) {
      from = *bookmark.binding;
    }
    const auto& all = source->bindings();
    for (auto entry = all.lower_bound(from); entry != all.end(); ++entry) {
      const BindingDefinition& binding = entry->first;
      if (filter.destination &&
          (binding.kind != from.kind || binding.destination != from.destination)) {
        break;
      }
      if (!slice.take_step()) {
        bookmark.binding = binding;
        return false;
      }
      found.push_back(binding);
    }
    return true;
  };

  if (filter.source) {
    const Exchange* const source = host_.topology.find_exchange(*filter.source);
    bookmark.done = source == nullptr || list(source);
  } else {
    bookmark.done = slice.walk(host_.topology.exchanges_by_name(), bookmark.name, list);
  }
  return found;
}

std::optional<CursorReport> Inspector::named_cursor(std::string_view queue,
                                                    std::string_view name) const {
  const Queue* const owner = host_.topology.find_queue(queue);
  if (owner == nullptr || owner->stream() == nullptr) return std::nullopt;
  const auto found = owner->stream()->cursors().find(name);
  if (found == owner->stream()->cursors().end()) return std::nullopt;
  return found->second->report(owner->name());
}

std::vector<CursorReport> Inspector::named_cursors(Bookmark& bookmark,
                                                   const std::optional<std::string>& queue) const {
  std::vector<CursorReport> reports;
  Slice slice;
  const auto list = [&](const Queue* owner) {
    if (owner == nullptr || owner->stream() == nullptr) return true;
    if (bookmark.named_cursor.first != owner->name()) bookmark.named_cursor = {owner->name(), ""};
    return slice.walk(owner->stream()->cursors(), bookmark.named_cursor.second,
                      [&](const auto& one) {
                        reports.push_back(one->report(owner->name()));
                        return true;
                      });
  };
  bookmark.done = queue ? list(host_.topology.find_queue(*queue))
                        : slice.walk(host_.topology.queues_by_name(), bookmark.name, list);
  return reports;
}

std::optional<RouteReport> Inspector::route(const amqp::Message& message) const {
  Exchange* const first = host_.topology.find_exchange(message.exchange());
  if (first == nullptr) return std::nullopt;
  RouteReport report;
  const Route& route = host_.router.route(*first, message);
  for (const Queue* queue : route.queues) report.queues.push_back(queue->name());
  for (const Exchange* passed : route.exchanges) {
    report.exchanges.push_back(passed->definition().name);
  }
  return report;
}

std::vector<ClientReport> Inspector::clients(Bookmark& bookmark) const {
  std::vector<ClientReport> reports;
  bookmark.done = Slice{}.walk(clients_, bookmark.connection, [&](const Client& client) {
    if (client.is_listed()) reports.push_back(client.report());
    return true;
  });
  return reports;
}

std::vector<ChannelReport> Inspector::channels(Bookmark& bookmark) const {
  std::vector<ChannelReport> reports;
  walk_sessions(clients_, bookmark, [&](const Session& session, Slice& /*slice*/) {
    reports.push_back(session.report());
    return true;
  });
  return reports;
}

std::vector<ConsumerReport> Inspector::consumers(Bookmark& bookmark) const {
  std::vector<ConsumerReport> reports;
  walk_sessions(clients_, bookmark, [&](const Session& session, Slice& slice) {
    return slice.walk(session.consumers(), bookmark.name, [&](const ConsumerRef& consumer) {
      if (consumer->queue) reports.push_back(consumer->report());
      return true;
    });
  });
  return reports;
}

std::vector<ConsumerReport> Inspector::consumers_of(std::string_view queue) const {
  std::vector<ConsumerReport> reports;
  const Queue* const found = host_.topology.find_queue(queue);
  if (found == nullptr) return reports;
  for (const Subscriber& subscriber : found->subscribers().all()) {
    if (reports.size() == most_consumer_details) break;
    reports.push_back(subscriber.report());
  }
  return reports;
}

}  // namespace routing
