#pragma once

#include "routing/reports.hpp"
#include "server/json.hpp"

// The hosts' reports, as the API shows them: with RabbitMQ's keys, and some of our own.
namespace server::management {

// Adds `key`, and `key`_details with the rate.
void add_with_rate(Json& object, const std::string& key, std::uint64_t value, double rate);
template <typename Stat>
void add_reading(Json& object, const std::string& key, const routing::Readings<Stat>& readings,
                 Stat stat) {
  add_with_rate(object, key, readings.total(stat), readings.rate(stat));
}
void add_message_counts(Json& object, const routing::QueueLoad& load);
void add_octets(Json& object, const routing::Readings<routing::OctetStat>& octets);
// Of a channel, a virtual host or the node.
Json message_stats(const routing::MessageReadings& stats);
// See docs/monitoring.md.
double consumer_capacity(const routing::QueueLoad& load);

// What was declared, and the policies.
Json queue_settings(const std::string& vhost, const routing::QueueReport& queue);
// The figures that listings are usually sorted by.
Json queue_summary(const std::string& vhost, const routing::QueueReport& queue);
Json queue_view(const std::string& vhost, const routing::QueueReport& queue);
Json exchange_view(const std::string& vhost, const routing::ExchangeReport& exchange);
Json binding_view(const std::string& vhost, const routing::BindingDefinition& binding);
// Tells a binding from the others between the same two ends.
std::string properties_key(const routing::BindingDefinition& binding);

Json connection_view(const std::string& vhost, const routing::ClientReport& client);
std::string channel_name(const routing::ClientInfo& client, amqp::ChannelNumber number);
Json channel_view(const std::string& vhost, const routing::ChannelReport& channel);
Json consumer_view(const std::string& vhost, const routing::ConsumerReport& consumer);

}  // namespace server::management
