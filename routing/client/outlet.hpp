#pragma once

#include <string>

#include "amqp/method_codec.hpp"
#include "routing/client/waiting_room.hpp"
#include "routing/commands.hpp"
#include "routing/core/context.hpp"
#include "routing/effects.hpp"
#include "routing/queue/subscribers.hpp"

namespace routing {

// Gathers one connection's output for the turn, and bounds how many messages wait for its socket.
class Outlet {
 public:
  // A consumer's tag, which goes into each output once.
  struct Tag {
    std::string text;
    std::uint64_t output = 0;
    std::uint32_t index = 0;
  };

  // `on_output` is scheduled in `collectors` whenever there is something to take().
  Outlet(Context& context, TaskList& collectors, std::function<void()> on_output)
      : waiting(context.queue_work, [this] { return has_room(); }),
        context_(context),
        collectors_(collectors),
        collect_(std::move(on_output)) {}

  bool is_open() const { return open_; }
  bool has_room(std::size_t window = delivery_window) const {
    return open_ && unwritten_ < (context_.buffers_are_short ? window / window_shrinkage : window);
  }
  // No more messages; replies still go out.
  void close() { open_ = false; }

  template <typename Method>
  void send(amqp::ChannelNumber channel, const Method& method) {
    send_payload(channel, amqp::encode_method(method));
  }
  void send_payload(amqp::ChannelNumber channel, std::string payload,
                    amqp::MessageRef content = {}) {
    if (content) weigh(*content);
    output_.effects.emplace_back(Send{std::move(payload), std::move(content), channel});
    touch();
  }
  void deliver(amqp::ChannelNumber channel, Tag& consumer, DeliveryTag tag, Taken&& taken) {
    if (consumer.output != output_number_) {
      consumer.output = output_number_;
      consumer.index = static_cast<std::uint32_t>(output_.consumer_tags.size());
      output_.consumer_tags.push_back(consumer.text);
      output_.effects.reserve(last_size_);
      touch();
    }
    weigh(*taken.message);
    output_.effects.emplace_back(Deliver{std::move(taken.message), tag, consumer.index, channel,
                                         taken.redelivered, taken.receipt.offset});
  }

  void written(std::size_t weight) {
    unwritten_ -= weight;
    if (!has_room()) return;
    waiting.open();
    context_.client_work.take_all_from(waiting_getters);
  }

  // Sees to it that an output goes out this turn, though it may hold no effect.
  void touch() { collectors_.add(collect_); }
  Output take() {
    ++output_number_;
    last_size_ = output_.effects.size();
    return std::exchange(output_, {});
  }

  WaitingRoom waiting;
  TaskList waiting_getters;

 private:
  void weigh(const amqp::Message& message) {
    output_.weight += message.footprint();
    unwritten_ += message.footprint();
    if (message.large_body() != nullptr) output_.large_bodies += message.body().size();
  }

  Context& context_;
  TaskList& collectors_;
  Task collect_;
  Output output_;
  std::uint64_t output_number_ = 1;
  std::size_t last_size_ = 0;  // The best guess at the next output's.
  std::size_t unwritten_ = 0;
  bool open_ = true;
};

}  // namespace routing
