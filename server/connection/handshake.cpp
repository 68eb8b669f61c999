#include "server/connection/handshake.hpp"

#include "amqp/method_codec.hpp"

#include "server/identity.hpp"

namespace server {
namespace {

using amqp::ReplyCode;
using amqp::Result;

constexpr std::uint16_t offered_channel_max = 2047;
constexpr std::uint16_t offered_heartbeat = 60;

}  // namespace

std::string_view Handshake::mechanisms() const {
  return peer_.certified_user.empty() ? "PLAIN AMQPLAIN" : "PLAIN AMQPLAIN EXTERNAL";
}

std::string Handshake::greeting() const {
  amqp::FieldTable capabilities;
  for (const std::string_view name :
       {"publisher_confirms", "exchange_exchange_bindings", "basic.nack", "consumer_cancel_notify",
        "connection.blocked", "consumer_priorities", "authentication_failure_close",
        "per_consumer_qos", "direct_reply_to"}) {
    capabilities.add_boolean(name, true);
  }
  amqp::FieldTable properties;
  properties.add_table("capabilities", capabilities.view())
      .add_text("cluster_name", doorkeeper_.cluster_name())
      .add_text("copyright", "The Leveret authors")
      .add_text("information", "An AMQP 0-9-1 message broker")
      .add_text("platform", "C++")
      .add_text("product", product_name)
      .add_text("version", product_version);
  return amqp::encode_method(
      amqp::ConnectionStart{0, 9, properties, {std::string{mechanisms()}}, {"en_US"}});
}

Result<std::string> Handshake::answer(std::string_view payload) {
  const amqp::MethodId id = amqp::id_of(payload);
  // Or a guess could show its worth by what follows it, with no wait for the answer.
  if (delay_ > delay_.zero()) {
    return amqp::Error{ReplyCode::command_invalid, "expected nothing before connection.tune"};
  }
  if (id != expected_) {
    return amqp::error(ReplyCode::command_invalid,
                       "expected method {}.{} of the handshake, got method {}.{}",
                       class_of(expected_), method_of(expected_), class_of(id), method_of(id));
  }
  if (id == amqp::ConnectionStartOk::id) return log_in(payload);
  return id == amqp::ConnectionTuneOk::id ? tune(payload) : open(payload);
}

access::Verdict Handshake::authenticate(const amqp::ConnectionStartOk& method) {
  if (method.mechanism == "EXTERNAL") return doorkeeper_.log_in_by_certificate(peer_);
  if (const auto credentials = access::from_sasl(method.mechanism, method.response.bytes)) {
    return doorkeeper_.log_in(*credentials, peer_);
  }
  return doorkeeper_.refuse(
      peer_, fmt::format("expected a well-formed response for one of {}, got {}", mechanisms(),
                         method.mechanism));
}

Result<std::string> Handshake::log_in(std::string_view payload) {
  amqp::ConnectionStartOk method;
  if (auto failure = amqp::decode_method(payload, method)) return *failure;

  const amqp::TableView properties = method.client_properties.view();
  const amqp::TableView capabilities =
      properties.find("capabilities").value_or(amqp::FieldValue{}).table();
  agreement_.takes_login_refusal = capabilities.is_true("authentication_failure_close");

  const access::Verdict verdict = authenticate(method);
  delay_ = verdict.delay;
  if (!verdict.user) {
    return amqp::error(ReplyCode::access_refused,
                       "Login was refused using authentication mechanism {}. For details see the "
                       "broker logfile.{}",
                       method.mechanism,
                       verdict.advice.empty() ? "" : fmt::format(" ({})", verdict.advice));
  }

  facts_->mechanism = method.mechanism;
  facts_->properties = method.client_properties;
  agreement_.client.user = verdict.user->name;
  agreement_.client.takes_cancel = capabilities.is_true("consumer_cancel_notify");
  agreement_.client.takes_blocked = capabilities.is_true("connection.blocked");
  agreement_.client.resizes_consumers = properties.find_text("product") == "py-amqp";
  expected_ = amqp::ConnectionTuneOk::id;
  return amqp::encode_method(
      amqp::ConnectionTune{offered_channel_max, offered_frame_max, offered_heartbeat});
}

Result<std::string> Handshake::tune(std::string_view payload) {
  amqp::ConnectionTuneOk method;
  if (auto failure = amqp::decode_method(payload, method)) return *failure;

  // Zero means that the client has no limit of its own.
  const std::uint32_t frame_max = method.frame_max == 0 ? offered_frame_max : method.frame_max;
  if (frame_max < amqp::smallest_frame_max || frame_max > offered_frame_max) {
    return amqp::error(ReplyCode::not_allowed, "negotiated frame_max = {} is outside {} to {}",
                       frame_max, amqp::smallest_frame_max, offered_frame_max);
  }
  if (method.channel_max > offered_channel_max) {
    return amqp::error(ReplyCode::not_allowed,
                       "negotiated channel_max = {} is higher than the maximum allowed value ({})",
                       method.channel_max, offered_channel_max);
  }
  agreement_.frame_max = frame_max;
  agreement_.client.channel_max =
      method.channel_max == 0 ? offered_channel_max : method.channel_max;
  agreement_.heartbeat_seconds = method.heartbeat;
  expected_ = amqp::ConnectionOpen::id;
  return std::string{};
}

Result<std::string> Handshake::open(std::string_view payload) {
  amqp::ConnectionOpen method;
  if (auto failure = amqp::decode_method(payload, method)) return *failure;
  auto admission = doorkeeper_.admit(agreement_.client.user, method.virtual_host);
  if (!admission) return admission.error();
  admission_ = std::move(*admission);

  *facts_ = {
      fmt::format("{} -> {}", peer_.name(), with_port(peer_.local_address, peer_.local_port)),
      peer_.address,
      peer_.port,
      peer_.local_address,
      peer_.local_port,
      peer_.tls,
      std::move(facts_->mechanism),
      agreement_.frame_max,
      agreement_.heartbeat_seconds,
      std::move(facts_->properties),
      time_point_cast<routing::Duration>(std::chrono::system_clock::now())};
  agreement_.client.facts = facts_;
  expected_ = amqp::MethodId::none;
  return amqp::encode_method(amqp::ConnectionOpenOk{});
}

}  // namespace server
