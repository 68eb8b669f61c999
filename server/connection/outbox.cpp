#include "server/connection/outbox.hpp"

#include "amqp/content.hpp"
#include "amqp/method_codec.hpp"

namespace server {
namespace {

std::size_t size_of(const routing::Send& send) {
  return sizeof send + send.payload.size() + (send.content ? send.content->footprint() : 0);
}

}  // namespace

void Outbox::add(routing::Output&& output) {
  if (output.effects.empty()) return;
  Holding holding{output.large_bodies,
                  output.weight - output.large_bodies +
                      output.effects.capacity() * sizeof output.effects.front()};
  for (const auto& effect : output.effects) {
    if (const auto* send = std::get_if<routing::Send>(&effect)) {
      reply_bytes_ += size_of(*send);
      holding.buffers += send->payload.size();
    }
  }
  holding_ += holding;
  outputs_.push_back({std::move(output), holding});
}

void Outbox::add_method(std::string payload) {
  routing::Output output;
  output.effects.emplace_back(routing::Send{std::move(payload), {}, 0});
  add(std::move(output));
}

void Outbox::fill(WriteBuffer& out, std::size_t limit, std::uint32_t frame_max) {
  while (!outputs_.empty()) {
    routing::Output& output = outputs_.front().output;
    if (body_left_.empty() && next_effect_ == output.effects.size()) {
      message_.reset();
      finished_weight_ += output.weight;
      next_effect_ = 0;
      holding_ -= outputs_.front().holding;
      outputs_.pop_front();
    } else if (out.size() >= limit) {
      return;
    } else if (!body_left_.empty()) {
      body_left_ = out.add_body_frame(channel_, message_, body_left_, frame_max);
    } else {
      std::visit([&](auto& effect) { begin(out.frames(), output, effect); },
                 output.effects[next_effect_++]);
    }
  }
}

// Flattened, since the calls would cost more than the few bytes that each writes.
[[gnu::flatten]] void Outbox::begin(amqp::Writer& out, const routing::Output& output,
                                    routing::Deliver& deliver) {
  const amqp::Message& message = *deliver.message;
  amqp::write_method(
      out, deliver.channel,
      amqp::BasicDeliver{output.consumer_tags[deliver.consumer], deliver.tag, deliver.redelivered,
                         message.exchange(), message.routing_key()});
  begin_content(out, deliver.channel, std::move(deliver.message), deliver.offset);
}

void Outbox::begin(amqp::Writer& out, const routing::Output& /*output*/, routing::Send& send) {
  reply_bytes_ -= size_of(send);
  amqp::write_frame(out, {amqp::FrameType::method, send.channel, send.payload});
  if (send.content) begin_content(out, send.channel, std::move(send.content), routing::no_offset);
}

void Outbox::begin_content(amqp::Writer& out, amqp::ChannelNumber channel,
                           amqp::MessageRef&& message, routing::Offset offset) {
  message_ = std::move(message);
  channel_ = channel;
  body_left_ = message_->body();
  const amqp::ContentHeader header{body_left_.size(), message_->properties()};
  offset == routing::no_offset ? amqp::write_content_header(out, channel, header)
                               : amqp::write_stream_header(out, channel, header, offset);
}

}  // namespace server
