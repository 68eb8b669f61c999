#include "server/connection/command_parser.hpp"

#include "amqp/method_codec.hpp"

namespace server {
namespace {

using amqp::FrameType;
using amqp::MethodId;
using amqp::ReplyCode;
using routing::Command;
using routing::Outcome;

routing::Settle settle_of(const amqp::BasicAck& ack) {
  return {ack.delivery_tag, ack.multiple, Outcome::ack, amqp::BasicAck::id};
}
routing::Settle settle_of(const amqp::BasicNack& nack) {
  return {nack.delivery_tag, nack.multiple, nack.requeue ? Outcome::hand_back : Outcome::reject,
          amqp::BasicNack::id};
}
routing::Settle settle_of(const amqp::BasicReject& reject) {
  return {reject.delivery_tag, false, reject.requeue ? Outcome::requeue : Outcome::reject,
          amqp::BasicReject::id};
}

template <typename Method>
std::optional<Violation> add_settle(std::string_view payload, amqp::ChannelNumber channel,
                                    std::vector<Command>& out) {
  Method method;
  if (auto failure = amqp::decode_method(payload, method)) return {{*failure, Method::id}};
  out.emplace_back(channel, settle_of(method));
  return {};
}

Violation unexpected(std::string_view expected, std::string_view other, MethodId cause) {
  return {amqp::error(ReplyCode::unexpected_frame, "expected {}, got non {} frame instead",
                      expected, other),
          cause};
}

}  // namespace

std::optional<Violation> CommandParser::parse(const amqp::Frame& frame, std::vector<Command>& out) {
  if (frame.channel != channel_) switch_to(frame.channel);
  const auto offender = [&] {
    return frame.type == FrameType::method ? amqp::id_of(frame.payload) : MethodId::none;
  };
  // A client that has been refused a message may answer our close without sending the rest.
  if (frame.type == FrameType::method && current_.awaits == Assembly::Awaits::body &&
      !current_.draft.publish.message) {
    current_.awaits = Assembly::Awaits::nothing;
  }
  if (current_.awaits == Assembly::Awaits::nothing) {
    if (frame.type == FrameType::method) return on_method(frame.payload, out);
    return unexpected("method frame", "method", offender());
  }
  if (current_.awaits == Assembly::Awaits::header) {
    if (frame.type == FrameType::header) return on_header(frame.payload, out);
    return unexpected("content header for class 60", "content header", offender());
  }
  if (frame.type == FrameType::body) return on_body(frame.payload, out);
  return unexpected("content body", "content body", offender());
}

Holding CommandParser::Assembly::holding() const {
  if (awaits == Awaits::nothing) return {};
  const amqp::Message* const message = draft.publish.message.get();
  const std::size_t all =
      sizeof *this + method.size() + (message == nullptr ? 0 : message->footprint());
  const std::size_t large =
      message != nullptr && message->large_body() != nullptr ? message->body().size() : 0;
  return {large, all - large};
}

Holding CommandParser::holding() const { return current_.holding() += of_interrupted_; }

void CommandParser::discard_all() {
  current_ = {};
  interrupted_.clear();
  of_interrupted_ = {};
  stop_ = {};
}

void CommandParser::switch_to(amqp::ChannelNumber channel) {
  if (current_.awaits != Assembly::Awaits::nothing) {
    of_interrupted_ += current_.holding();
    interrupted_[channel_] = std::exchange(current_, {});
  }
  channel_ = channel;
  if (auto resumed = interrupted_.extract(channel)) {
    current_ = std::move(resumed.mapped());
    of_interrupted_ -= current_.holding();
  }
}

std::optional<Violation> CommandParser::on_method(std::string_view payload,
                                                  std::vector<Command>& out) {
  const MethodId id = amqp::id_of(payload);
  if (id == amqp::BasicPublish::id) {
    // Most publishers repeat themselves, and what is kept has been checked.
    if (payload != current_.method) {
      amqp::BasicPublish method;
      if (auto failure = amqp::decode_method(payload, method)) return {{*failure, id}};
      if (method.immediate) return {{{ReplyCode::not_implemented, "immediate=true"}, id}};
      current_.method = payload;
    }
    current_.awaits = Assembly::Awaits::header;
    return {};
  }
  if (id == amqp::BasicAck::id) return add_settle<amqp::BasicAck>(payload, channel_, out);
  if (id == amqp::BasicNack::id) return add_settle<amqp::BasicNack>(payload, channel_, out);
  if (id == amqp::BasicReject::id) return add_settle<amqp::BasicReject>(payload, channel_, out);
  if (class_of(id) == amqp::connection_class) {
    return {{{ReplyCode::command_invalid, "unimplemented method"}, id}};
  }
  out.emplace_back(channel_, routing::Request{std::string{payload}});
  return {};
}

std::optional<Violation> CommandParser::on_header(std::string_view payload,
                                                  std::vector<Command>& out) {
  amqp::ContentHeader header;
  if (!header.decode(payload)) {
    if (payload.size() < amqp::ContentHeader::fixed_size) {
      return {{{ReplyCode::frame_error, "content header frame is too short"}}};
    }
    return {{amqp::error(ReplyCode::unexpected_frame,
                         "expected content header for class 60, got one for class {} instead",
                         amqp::Reader{payload}.u16()),
             amqp::BasicPublish::id}};
  }
  amqp::BasicPublish method;
  amqp::decode_method(current_.method, method);
  amqp::MaybeError failure = check_size(header.body_size);
  if (!failure) {
    routing::Allowance::Claim claim{headroom_.allowances->bodies};
    // Held up, it would hold up the acks behind it, and the worker's deliveries would all lapse.
    const bool needs_no_room =
        routing::is_hold_extension(method) && header.body_size < amqp::large_body_size;
    if (!needs_no_room && !find_room(header.body_size, claim)) return {};
    failure = routing::draft_publish(method, header, user_, current_.draft);
    if (!failure && claim.bytes() > 0) attach(std::move(claim), *current_.draft.publish.message);
  }
  if (failure) {
    if (failure->closes_connection()) return {{std::move(*failure), amqp::BasicPublish::id}};
    out.emplace_back(channel_, routing::Refusal{std::move(*failure)});
  }
  current_.awaits = Assembly::Awaits::body;
  current_.missing = header.body_size;
  finish_if_whole(out);
  return {};
}

amqp::MaybeError CommandParser::check_size(std::uint64_t body_size) const {
  if (body_size > headroom_.max_message_size) {
    return amqp::error(ReplyCode::precondition_failed,
                       "message size {} is larger than configured max size {}", body_size,
                       headroom_.max_message_size);
  }
  // Or it could wait for room that only it can free.
  if (const std::size_t limit = headroom_.allowances->bodies.size() / 2;
      of_interrupted_.large_bodies + of_interrupted_.buffers > limit) {
    return amqp::error(ReplyCode::resource_error,
                       "more than {} bytes of messages are half sent on this connection", limit);
  }
  return {};
}

bool CommandParser::find_room(std::uint64_t body_size, routing::Allowance::Claim& claim) {
  const std::size_t large = body_size < amqp::large_body_size ? 0 : body_size;
  Shortage cause = shortage_;
  if (cause == Shortage::none && large > 0) {
    if (headroom_.allowances->bodies.used() + large > headroom_.disk_room) {
      cause = Shortage::body_on_disk;
    } else if (!claim.try_set(large)) {
      cause = Shortage::body_in_memory;
    }
  }
  if (cause != Shortage::none) stop_ = {cause, large};
  return cause == Shortage::none;
}

std::optional<Violation> CommandParser::on_body(std::string_view payload,
                                                std::vector<Command>& out) {
  if (payload.size() > current_.missing) {
    return {{{ReplyCode::frame_error, "body is longer than its content header says"},
             amqp::BasicPublish::id}};
  }
  current_.missing -= payload.size();
  if (current_.draft.publish.message)
    current_.draft.body = amqp::store(current_.draft.body, payload);
  finish_if_whole(out);
  return {};
}

void CommandParser::finish_if_whole(std::vector<Command>& out) {
  if (current_.missing > 0) return;
  current_.awaits = Assembly::Awaits::nothing;
  if (current_.draft.publish.message) out.emplace_back(channel_, std::move(current_.draft.publish));
}

}  // namespace server
