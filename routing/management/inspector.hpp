#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "amqp/message.hpp"
#include "routing/reports.hpp"

namespace routing {

class Client;
struct Host;

// How far a listing has come. What exists from its start to its end is listed once.
struct Bookmark {
  bool done = false;
  ConnectionId connection{};
  amqp::ChannelNumber channel = 0;
  std::string name;  // The next that may come.
  std::optional<BindingDefinition> binding;
  std::pair<std::string, std::string> named_cursor;  // With its stream's name first.
};

struct BindingFilter {
  std::optional<std::string> source;
  std::optional<std::pair<DestinationKind, std::string>> destination;
};

// Where a message would go.
struct RouteReport {
  std::vector<std::string> exchanges;
  std::vector<std::string> queues;
};

// Answers questions about a virtual host, for as long as one call to the host's thread lasts.
// A method with a bookmark gives the next slice, in order of name or of arrival, so that a long
// listing does not hold up messages. A slice may be empty before the end.
class Inspector {
 public:
  static constexpr std::size_t most_consumer_details = 1000;

  Inspector(Host& host, const std::map<ConnectionId, Client>& clients)
      : host_(host), clients_(clients) {}

  HostReport host() const;
  QueueLoad load(Bookmark& bookmark) const;

  std::optional<QueueReport> queue(std::string_view name) const;
  std::vector<QueueReport> queues(Bookmark& bookmark) const;
  std::optional<ExchangeReport> exchange(std::string_view name) const;
  std::vector<ExchangeReport> exchanges(Bookmark& bookmark) const;
  // Without those that the default exchange implies.
  std::vector<BindingDefinition> bindings(Bookmark& bookmark, const BindingFilter& filter) const;
  std::optional<CursorReport> named_cursor(std::string_view queue, std::string_view name) const;
  // Of one stream, or of all.
  std::vector<CursorReport> named_cursors(Bookmark& bookmark,
                                          const std::optional<std::string>& queue) const;
  // Empty if the message's exchange does not exist.
  std::optional<RouteReport> route(const amqp::Message& message) const;

  std::vector<ClientReport> clients(Bookmark& bookmark) const;
  std::vector<ChannelReport> channels(Bookmark& bookmark) const;
  std::vector<ConsumerReport> consumers(Bookmark& bookmark) const;
  // The oldest, up to most_consumer_details.
  std::vector<ConsumerReport> consumers_of(std::string_view queue) const;

 private:
  Host& host_;
  const std::map<ConnectionId, Client>& clients_;
};

}  // namespace routing
