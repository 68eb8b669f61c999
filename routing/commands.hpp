#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "amqp/error.hpp"
#include "amqp/frame.hpp"
#include "amqp/message.hpp"
#include "amqp/methods.hpp"
#include "routing/types.hpp"

// What a connection hands to its virtual host. The frequent commands arrive parsed, so that the
// host's one thread does the least it can for them.
namespace routing {

// What a queue needs to know from a message's properties.
struct Traits {
  // When a message that is enqueued `now` becomes ready.
  WallTime due(WallTime now) const { return std::max(now + delay, deliver_at); }

  Duration ttl = forever;
  std::uint8_t priority = 0;
  bool persistent = false;
  Duration delay{};
  WallTime deliver_at{};
};

struct Publish {
  amqp::MessageRef message;
  Traits traits;
  bool mandatory = false;
  bool wants_direct_reply = false;
  bool impersonates = false;  // Its user_id is not the login's.
  bool extends_hold = false;  // It is no message, but a request to the channel.
};

enum class Outcome : std::uint8_t {
  ack,
  requeue,    // As a failed attempt: basic.reject, a closed channel, a visibility timeout.
  hand_back,  // Requeued by basic.nack or basic.recover.
  reject,
  release,  // Requeued after an operator's look, which must not bring the delivery limit nearer.
};

// basic.ack, basic.nack or basic.reject.
struct Settle {
  DeliveryTag tag = 0;
  bool multiple = false;
  Outcome outcome = Outcome::ack;
  amqp::MethodId method = amqp::BasicAck::id;
};

// Any other method, as its frame's payload.
struct Request {
  std::string payload;
};

// A publish that the connection has found fault with. It passes through the host so that the
// channel closes after what came before it.
struct Refusal {
  amqp::Error error;
  amqp::MethodId cause = amqp::BasicPublish::id;
};

struct Command {
  template <typename Action>
  Command(amqp::ChannelNumber number, Action&& what)
      : channel(number), action(std::forward<Action>(what)) {}

  amqp::ChannelNumber channel;
  std::variant<Publish, Settle, Request, Refusal> action;
};

struct TlsFacts {
  std::string protocol;
  std::string cipher;
  std::string subject;  // Of the client's certificate; empty if it showed none.
  std::string issuer;
};

// What operators are told of a connection. The host only keeps it.
struct ClientFacts {
  std::string name;
  std::string peer_host;
  std::uint16_t peer_port = 0;
  std::string host;
  std::uint16_t port = 0;
  std::shared_ptr<const TlsFacts> tls;
  std::string mechanism;
  std::uint32_t frame_max = 0;
  std::uint16_t heartbeat_seconds = 0;
  amqp::FieldTable properties;
  WallTime connected_at;
};

struct ClientInfo {
  std::uint16_t channel_max = 0;
  bool takes_cancel = false;   // It announced consumer_cancel_notify.
  bool takes_blocked = false;  // It announced connection.blocked.
  // Celery's client expects a per-consumer prefetch to resize the consumers it already has.
  bool resizes_consumers = false;
  std::string user;
  // Null for the broker's own clients, which are neither listed nor counted against a limit.
  std::shared_ptr<const ClientFacts> facts;
  bool deliveries_lapse = true;  // Not those of a get over HTTP, which settles them all at its end.
};

// One connection's commands from one read, in order.
struct Input {
  ConnectionId connection{};
  std::optional<ClientInfo> opening;  // In the first input only.
  std::vector<Command> commands;
  std::size_t size = 0;     // Comes back as Output::input_taken.
  std::size_t written = 0;  // Of Output::weight, what has since reached the socket.
  std::size_t octets_sent = 0;
  // Why the connection has stopped at a publish; empty text once it goes on.
  std::optional<std::string> pause;
  // In the last input only: comes back as Output::farewell once all before it is done and durable.
  std::optional<std::string> farewell;
};

}  // namespace routing
