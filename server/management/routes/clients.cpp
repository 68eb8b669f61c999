// Connections, channels and consumers.

#include "server/management/listing.hpp"
#include "server/management/reports.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/views.hpp"

namespace server::management {
namespace {

using routing::ChannelReport;
using routing::ClientInfo;
using routing::ClientReport;
using routing::ConsumerReport;
using routing::Inspector;
using Rows = std::vector<Row>;

// Whoever does not monitor sees only their own. A path can narrow it to one connection or user.
auto visibility(const Call& call) {
  return [sees_all = call.user.is(Role::monitoring), own = call.user.name,
          connection = call.path.find("connection"),
          user = call.path.find("user")](const ClientInfo& client) {
    return (sees_all || client.user == own) &&
           connection.value_or(client.facts->name) == client.facts->name &&
           user.value_or(client.user) == client.user;
  };
}

struct Found {
  std::shared_ptr<HostRunner> host;
  ClientReport client;
};

std::vector<Found> find_connections(const Call& call) {
  std::vector<Found> found;
  const auto is_visible = visibility(call);
  for (const auto& host : call.monitored_hosts()) {
    for_each_report(*host, &Inspector::clients, [&](ClientReport&& client) {
      if (is_visible(client.info)) found.push_back({host, std::move(client)});
    });
  }
  if (found.empty() && call.path.find("connection")) throw no_such_object();
  return found;
}

Response list_connections(Call& call) {
  return list(call,
              rows_from(call.monitored_hosts(), &Inspector::clients,
                        [is_visible = visibility(call)](const std::string& vhost,
                                                        const ClientReport& client, Rows& rows) {
                          if (!is_visible(client.info)) return;
                          rows.push_back({client.info.facts->name,
                                          [=](Detail) { return connection_view(vhost, client); }});
                        }));
}

Response get_connection(Call& call) {
  const Found found = find_connections(call).front();
  return show(call, connection_view(found.host->name(), found.client));
}

Response close_connections(Call& call) {
  const std::string_view given = call.request.header("x-reason");
  const amqp::Error reason{amqp::ReplyCode::connection_forced, given.empty()
                                                                   ? "Closed via management plugin"
                                                                   : amqp::to_valid_utf8(given)};
  const std::vector<Found> all = find_connections(call);
  const auto is_own = [&](const Found& found) { return found.client.info.user == call.user.name; };
  if (!call.user.is(Role::administrator) && !std::ranges::all_of(all, is_own)) {
    throw not_authorised("User not authorised to access object");
  }
  for (const Found& found : all) {
    found.host->ask(
        [&](routing::VirtualHost& host) { host.close_connection(found.client.id, reason); });
  }
  return no_content();
}

Response list_channels(Call& call) {
  if (call.path.find("connection")) find_connections(call);
  return list(call,
              rows_from(call.monitored_hosts(), &Inspector::channels,
                        [is_visible = visibility(call)](const std::string& vhost,
                                                        const ChannelReport& channel, Rows& rows) {
                          if (!is_visible(channel.client)) return;
                          rows.push_back({channel_name(channel.client, channel.number),
                                          [=](Detail) { return channel_view(vhost, channel); }});
                        }));
}

Response get_channel(Call& call) {
  const std::string name = call["channel"];
  const auto is_visible = visibility(call);
  for (const auto& host : call.monitored_hosts()) {
    Json object;
    for_each_report(*host, &Inspector::channels, [&](const ChannelReport& channel) {
      if (is_visible(channel.client) && channel_name(channel.client, channel.number) == name) {
        object = channel_view(host->name(), channel);
      }
    });
    if (object.is_null()) continue;
    Json& consumers = object["consumer_details"] = Json::array();
    for_each_report(*host, &Inspector::consumers, [&](const ConsumerReport& consumer) {
      if (consumers.size() < Inspector::most_consumer_details &&
          channel_name(consumer.client, consumer.channel) == name) {
        consumers.push_back(consumer_view(host->name(), consumer));
      }
    });
    return show(call, object);
  }
  throw no_such_object();
}

Response list_consumers(Call& call) {
  return list(
      call, rows_from(call.monitored_hosts(), &Inspector::consumers,
                      [](const std::string& vhost, const ConsumerReport& consumer, Rows& rows) {
                        rows.push_back(
                            {consumer.tag, [=](Detail) { return consumer_view(vhost, consumer); }});
                      }));
}

}  // namespace

Routes clients_routes() {
  constexpr Role any = Role::management;
  return {{"GET", "connections", any, list_connections},
          {"GET", "vhosts/{vhost}/connections", any, list_connections},
          {"GET", "connections/username/{user}", any, list_connections},
          {"DELETE", "connections/username/{user}", any, close_connections},
          {"GET", "connections/{connection}", any, get_connection},
          {"DELETE", "connections/{connection}", any, close_connections},
          {"GET", "connections/{connection}/channels", any, list_channels},
          {"GET", "channels", any, list_channels},
          {"GET", "vhosts/{vhost}/channels", any, list_channels},
          {"GET", "channels/{channel}", any, get_channel},
          {"GET", "consumers", any, list_consumers},
          {"GET", "consumers/{vhost}", any, list_consumers}};
}

}  // namespace server::management
