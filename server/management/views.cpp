#include "server/management/views.hpp"

#include <fmt/chrono.h>

#include "server/access/password.hpp"
#include "server/catalog/topology_json.hpp"
#include "server/identity.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

using namespace std::chrono_literals;
using routing::MessageReadings;
using routing::MessageStat;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json{};
}

Json name_of(const routing::PolicyRef& policy) { return policy ? Json(policy->name) : Json{}; }

std::string timestamp_of(routing::WallTime time) {
  const auto since_epoch = time.time_since_epoch();
  return fmt::format("{:%FT%T}.{:03}+00:00", fmt::gmtime(since_epoch / 1s),
                     since_epoch / 1ms % 1000);
}

double delivery_rate(const MessageReadings& stats) {
  return static_cast<double>(routing::delivered(stats.recent)) / routing::rate_seconds;
}

Json main_stats(const MessageReadings& stats) {
  Json object;
  add_reading(object, "publish", stats, MessageStat::publish);
  add_with_rate(object, "deliver_get", routing::delivered(stats.totals), delivery_rate(stats));
  add_reading(object, "ack", stats, MessageStat::ack);
  return object;
}

void add_delivery_stats(Json& object, const MessageReadings& stats) {
  add_reading(object, "deliver", stats, MessageStat::deliver);
  add_reading(object, "deliver_no_ack", stats, MessageStat::deliver_no_ack);
  add_reading(object, "get", stats, MessageStat::get);
  add_reading(object, "get_no_ack", stats, MessageStat::get_no_ack);
  add_reading(object, "get_empty", stats, MessageStat::get_empty);
  add_reading(object, "redeliver", stats, MessageStat::redeliver);
}

void add_rate(Json& object, const std::string& key, double rate) {
  object[key + "_details"]["rate"] = rate;
}

void add_counts(Json& object, const routing::QueueLoad& load) {
  object["messages"] = load.messages();
  object["messages_ready"] = load.ready.count;
  object["messages_unacknowledged"] = load.unacknowledged.count;
  object["messages_delayed"] = load.delayed();
  object["messages_retrying"] = load.retrying;
  object["messages_deduplicated"] = load.duplicates;
}

Json peer_details(const routing::ClientInfo& client) {
  return {{"name", client.facts->name},
          {"peer_host", client.facts->peer_host},
          {"peer_port", client.facts->peer_port}};
}

}  // namespace

void add_with_rate(Json& object, const std::string& key, std::uint64_t value, double rate) {
  object[key] = value;
  add_rate(object, key, rate);
}

void add_message_counts(Json& object, const routing::QueueLoad& load) {
  add_counts(object, load);
  add_rate(object, "messages",
           load.growth.ready + load.growth.unacknowledged + load.growth.waiting);
  add_rate(object, "messages_ready", load.growth.ready);
  add_rate(object, "messages_unacknowledged", load.growth.unacknowledged);
}

void add_octets(Json& object, const routing::Readings<routing::OctetStat>& octets) {
  add_reading(object, "recv_oct", octets, routing::OctetStat::received);
  add_reading(object, "send_oct", octets, routing::OctetStat::sent);
}

Json message_stats(const MessageReadings& stats) {
  Json object = main_stats(stats);
  add_delivery_stats(object, stats);
  add_reading(object, "confirm", stats, MessageStat::confirm);
  add_reading(object, "return_unroutable", stats, MessageStat::return_unroutable);
  add_reading(object, "drop_unroutable", stats, MessageStat::drop_unroutable);
  return object;
}

double consumer_capacity(const routing::QueueLoad& load) {
  if (load.consumers == 0) return 0;
  const auto taken = static_cast<double>(routing::delivered(load.stats.recent));
  return load.ready.count == 0 ? 1 : taken / (taken + static_cast<double>(load.ready.count));
}

Json queue_settings(const std::string& vhost, const routing::QueueReport& queue) {
  Json object = to_json(queue.definition);
  object["vhost"] = vhost;
  object["type"] = routing::name_of(queue.type);
  object["exclusive"] = queue.exclusive;
  object["node"] = node_name();
  object["state"] = "running";
  object["policy"] = name_of(queue.policies.ordinary);
  object["operator_policy"] = name_of(queue.policies.of_operator);
  object["effective_policy_definition"] = to_json(queue.policies.definition().view());
  if (queue.type == routing::QueueType::classic) return object;
  object["leader"] = node_name();
  object["members"] = object["online"] = Json::array({node_name()});
  return object;
}

Json queue_summary(const std::string& vhost, const routing::QueueReport& queue) {
  Json object;
  object["name"] = queue.definition.name;
  object["vhost"] = vhost;
  object["type"] = routing::name_of(queue.type);
  add_counts(object, queue);
  object["dead_letters_dropped"] = queue.dead_letters_dropped;
  object["consumers"] = queue.consumers;
  object["oldest_message_age_seconds"] =
      queue.oldest_age ? Json(std::chrono::duration<double>{*queue.oldest_age}.count()) : Json{};
  if (const auto& stream = queue.stream) {
    object["first_offset"] = stream->first;
    object["next_offset"] = stream->next;
    object["stream_bytes"] = stream->weight;
    object["cursors"] = stream->cursors;
    object["max_cursor_lag"] = or_null(stream->longest_lag);
    if (stream->compacted) object["compacted_offset"] = *stream->compacted;
  }
  return object;
}

Json queue_view(const std::string& vhost, const routing::QueueReport& queue) {
  Json object = queue_settings(vhost, queue);
  object.update(queue_summary(vhost, queue));
  add_message_counts(object, queue);
  object["messages_ram"] = queue.resident.count;
  object["messages_persistent"] = queue.persistent.count;
  object["message_bytes"] = queue.bytes();
  object["message_bytes_ready"] = queue.ready.bytes;
  object["message_bytes_unacknowledged"] = queue.unacknowledged.bytes;
  object["message_bytes_ram"] = queue.resident.bytes;
  object["message_bytes_persistent"] = queue.persistent.bytes;
  object["consumer_utilisation"] = object["consumer_capacity"] = consumer_capacity(queue);
  object["memory"] = queue.memory;
  object["head_message_timestamp"] = or_null(queue.head_timestamp);
  if (queue.idle_since) object["idle_since"] = timestamp_of(*queue.idle_since);
  if (queue.delivery_limit) object["delivery_limit"] = *queue.delivery_limit;

  Json& stats = object["message_stats"] = main_stats(queue.stats);
  add_delivery_stats(stats, queue.stats);
  return object;
}

Json exchange_view(const std::string& vhost, const routing::ExchangeReport& exchange) {
  Json object = to_json(exchange.definition);
  object["vhost"] = vhost;
  if (exchange.policies.ordinary) object["policy"] = exchange.policies.ordinary->name;
  if (exchange.policies.of_operator)
    object["operator_policy"] = exchange.policies.of_operator->name;
  add_reading(object["message_stats"], "publish_in", exchange.stats, MessageStat::publish);
  add_reading(object["message_stats"], "publish_out", exchange.stats, MessageStat::routed);
  return object;
}

Json binding_view(const std::string& vhost, const routing::BindingDefinition& binding) {
  Json object = to_json(binding);
  object["vhost"] = vhost;
  object["properties_key"] = properties_key(binding);
  return object;
}

std::string properties_key(const routing::BindingDefinition& binding) {
  std::string key = percent_encode(binding.key, "-._ ");
  std::ranges::replace(key, ' ', '+');
  const std::string_view arguments = binding.arguments.view().encoded();
  if (arguments.empty()) return key.empty() ? "~" : key;

  std::string hash =
      to_base64(access::sha256(amqp::FieldValue{'F', arguments}.comparable())).substr(0, 6);
  std::ranges::replace(hash, '+', '-');
  std::ranges::replace(hash, '/', '_');
  return key + "~" + hash;
}

Json connection_view(const std::string& vhost, const routing::ClientReport& client) {
  const routing::ClientFacts& facts = *client.info.facts;
  Json object = peer_details(client.info);
  object.update({{"vhost", vhost},
                 {"user", client.info.user},
                 {"node", node_name()},
                 {"state", client.blocked ? "blocked" : "running"},
                 {"type", "network"},
                 {"protocol", "AMQP 0-9-1"},
                 {"auth_mechanism", facts.mechanism},
                 {"host", facts.host},
                 {"port", facts.port},
                 {"ssl", facts.tls != nullptr},
                 {"channels", client.channels},
                 {"channel_max", client.info.channel_max},
                 {"frame_max", facts.frame_max},
                 {"timeout", facts.heartbeat_seconds},
                 {"client_properties", to_json(facts.properties.view())},
                 {"connected_at", facts.connected_at.time_since_epoch() / 1ms}});
  add_octets(object, client.octets);
  if (const auto name = facts.properties.view().find_text("connection_name"))
    object["user_provided_name"] = *name;
  const routing::TlsFacts tls = facts.tls ? *facts.tls : routing::TlsFacts{};
  for (const auto& [key, text] : {std::pair{"ssl_protocol", lower_case(tls.protocol)},
                                  {"ssl_cipher", tls.cipher},
                                  {"peer_cert_subject", tls.subject},
                                  {"peer_cert_issuer", tls.issuer}}) {
    object[key] = text.empty() ? Json{} : Json(text);
  }
  return object;
}

std::string channel_name(const routing::ClientInfo& client, amqp::ChannelNumber number) {
  return fmt::format("{} ({})", client.facts->name, number);
}

Json channel_view(const std::string& vhost, const routing::ChannelReport& channel) {
  return {{"name", channel_name(channel.client, channel.number)},
          {"number", channel.number},
          {"vhost", vhost},
          {"user", channel.client.user},
          {"node", node_name()},
          {"state", "running"},
          {"connection_details", peer_details(channel.client)},
          {"confirm", channel.confirms},
          {"transactional", channel.transactional},
          {"prefetch_count", channel.prefetch},
          {"global_prefetch_count", channel.shared_prefetch},
          {"consumer_count", channel.consumers},
          {"messages_unacknowledged", channel.unacknowledged},
          {"messages_unconfirmed", channel.unconfirmed},
          {"messages_uncommitted", channel.uncommitted},
          {"acks_uncommitted", channel.acks_uncommitted},
          {"message_stats", message_stats(channel.stats)}};
}

Json consumer_view(const std::string& vhost, const routing::ConsumerReport& consumer) {
  Json channel = peer_details(consumer.client);
  channel.update({{"name", channel_name(consumer.client, consumer.channel)},
                  {"number", consumer.channel},
                  {"connection_name", consumer.client.facts->name},
                  {"user", consumer.client.user},
                  {"node", node_name()}});
  const char* const rivalry = consumer.active ? "single_active" : "waiting";
  return {{"consumer_tag", consumer.tag},
          {"queue", {{"name", consumer.queue}, {"vhost", vhost}}},
          {"channel_details", std::move(channel)},
          {"ack_required", !consumer.no_ack},
          {"exclusive", consumer.exclusive},
          {"prefetch_count", consumer.prefetch},
          {"active", consumer.active},
          {"activity_status", consumer.competes ? rivalry : "up"},
          {"consumer_timeout", consumer.timeout / 1ms},
          {"arguments", to_json(consumer.arguments.view())}};
}

}  // namespace server::management
