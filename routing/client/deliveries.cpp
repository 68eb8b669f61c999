#include "routing/client/deliveries.hpp"

#include "routing/arguments.hpp"
#include "routing/stream/stream.hpp"

namespace routing {

using amqp::ReplyCode;

Deliveries::Deliveries(const Link& link, std::function<void(amqp::Error)> on_timeout)
    : link_(link),
      on_timeout_(std::move(on_timeout)),
      room_(link.context().allowances()),
      waiting_(link.context().queue_work, [this] { return has_shared_room(); }) {}

void Deliveries::describe_in(ChannelReport& report) const {
  report.prefetch = consumer_prefetch_;
  report.shared_prefetch = shared_prefetch_;
  report.consumers = consumers_.size();
  report.unacknowledged = unacknowledged_.size();
}

amqp::MaybeError Deliveries::set_prefetch(const amqp::BasicQos& qos) {
  if (qos.prefetch_size != 0) {
    return amqp::error(ReplyCode::not_implemented, "prefetch_size!=0 ({})", qos.prefetch_size);
  }
  shared_prefetch_ = qos.global ? qos.prefetch_count : 0;
  waiting_.open();
  if (qos.global) return {};

  consumer_prefetch_ = qos.prefetch_count;
  if (!link_.client.resizes_consumers) return {};
  for (const auto& [tag, consumer] : consumers_) {
    consumer->prefetch = consumer_prefetch_;
    if (consumer->queue) consumer->resume();
  }
  return {};
}

amqp::MaybeError Deliveries::check_consume(const amqp::BasicConsume& method, Queue* queue) const {
  if (consumers_.contains(method.consumer_tag)) {
    return amqp::error(ReplyCode::not_allowed, "attempt to reuse consumer tag '{}'",
                       method.consumer_tag);
  }
  if (const std::size_t limit = link_.context().settings.limits.consumers_per_channel;
      consumers_.size() >= limit) {
    return amqp::error(ReplyCode::precondition_failed,
                       "reached maximum ({}) of consumers per channel", limit);
  }
  if (queue != nullptr) return queue->check_subscribe(method.exclusive);
  if (!reply_address_.empty()) {
    return amqp::Error{ReplyCode::precondition_failed, "reply consumer already set"};
  }
  if (!method.no_ack) {
    return amqp::Error{ReplyCode::precondition_failed, "reply consumer cannot acknowledge"};
  }
  return {};
}

amqp::MaybeError Deliveries::read_arguments(Consumer& consumer, Task& retry) const {
  Queue& queue = *consumer.queue;
  ArgumentReader in{consumer.arguments.view(), queue.describe()};
  consumer.priority = in.integer("x-priority").value_or(0);
  consumer.own_timeout = in.duration("x-consumer-timeout", 1);
  if (queue.stream() == nullptr) {
    ReaderOptions::refuse(in, name_of(queue.options().type));
    return in.failure();
  }
  ReaderOptions options = ReaderOptions::read(in);
  return in.failure() ? in.failure() : open_reader(consumer, std::move(options), retry);
}

amqp::MaybeError Deliveries::open_reader(Consumer& consumer, ReaderOptions&& options,
                                         Task& retry) const {
  Stream& stream = *consumer.queue->stream();
  if (consumer.prefetch == 0) {
    return amqp::error(ReplyCode::precondition_failed,
                       "consumer prefetch count is not set for stream {}",
                       consumer.queue->describe());
  }
  if (consumer.no_ack) {
    return amqp::error(ReplyCode::not_implemented,
                       "automatic acknowledgement not supported by stream {}",
                       consumer.queue->describe());
  }
  std::shared_ptr<NamedCursor> cursor;
  if (options.cursor) {
    auto found = stream.cursor(*options.cursor, options.start);
    if (!found) return found.error();
    cursor = std::move(*found);
    if (auto failure = stream.check_readable(*cursor)) return failure;
    if (!cursor->has_arrived(retry)) return {};
  }
  consumer.reader =
      std::make_unique<StreamReader>(stream, consumer, std::move(options), std::move(cursor));
  return {};
}

amqp::MaybeError Deliveries::consume(const amqp::BasicConsume& method, Queue* queue, Task& retry) {
  if (auto failure = check_consume(method, queue)) return failure;

  const ConsumerRef consumer{
      new Consumer(*this, queue == nullptr ? nullptr : queue->shared_from_this())};
  consumer->arguments = method.arguments;
  consumer->no_ack = method.no_ack;
  consumer->exclusive = method.exclusive;
  consumer->prefetch = consumer_prefetch_;
  if (queue != nullptr) {
    if (auto failure = read_arguments(*consumer, retry)) return failure;
    if (queue->stream() != nullptr && !consumer->reader) return {};
  }
  consumer->tag.text =
      method.consumer_tag.empty() ? link_.host.names.next("amq.ctag-") : method.consumer_tag;
  consumers_.emplace(consumer->tag.text, consumer);

  if (!method.no_wait) link_.send(amqp::BasicConsumeOk{consumer->tag.text});
  if (queue != nullptr) {
    queue->subscribe(*consumer);
  } else {
    reply_address_ = link_.host.direct_replies.add(*consumer);
  }
  return {};
}

void Deliveries::cancel(const std::string& tag) {
  const auto entry = consumers_.extract(tag);
  if (entry.empty()) return;
  Consumer& consumer = *entry.mapped();
  if (consumer.reader) consumer.reader->stop();
  if (consumer.queue) {
    link_.host.topology.unsubscribe(*consumer.queue, consumer);
  } else {
    link_.host.direct_replies.remove(std::exchange(reply_address_, {}));
  }
}

amqp::MaybeError Deliveries::get(Queue& queue, bool no_ack, Task& retry) {
  Outlet& outlet = link_.outlet;
  if (!outlet.is_open()) return {};
  if (auto failure = queue.refuse_if_stream("basic.get")) return failure;
  if (auto failure = queue.check_readable()) return failure;
  if (!no_ack && room_.is_full() && !room_.try_to_grow()) {
    return amqp::error(ReplyCode::precondition_failed,
                       "this channel has {} unacknowledged messages, which is all that the memory "
                       "limit allows it",
                       room_.used());
  }
  if (!outlet.has_room()) {
    outlet.waiting_getters.add(retry);
    return {};
  }

  auto taken = queue.get(no_ack, retry);
  if (!taken) {
    if (retry.link.is_linked()) return {};
    link_.count_delivery(MessageStat::get_empty);
    link_.send(amqp::BasicGetEmpty{});
    return {};
  }
  const ConsumerRef getter{new Consumer(*this, queue.shared_from_this())};
  getter->is_get = true;
  const amqp::BasicGetOk answer{track(*getter, *taken), taken->redelivered,
                                taken->message->exchange(), taken->message->routing_key(),
                                wire_count(queue.ready().count)};
  outlet.send_payload(link_.channel, amqp::encode_method(answer), taken->message);
  return {};
}

DeliveryTag Deliveries::track(Consumer& consumer, const Taken& taken) {
  ++last_tag_;
  link_.count_delivery(delivery_stat(consumer.is_get, !taken.needs_settling()));
  if (taken.redelivered) link_.count_delivery(MessageStat::redeliver);
  if (!taken.needs_settling()) return last_tag_;

  Delivery delivery{last_tag_, &consumer, taken.place, link_.context().now.steady};
  delivery.receipt = taken.receipt;
  if (const auto timeout = consumer.queue->options().visibility_timeout;
      timeout && link_.client.deliveries_lapse) {
    delivery.lapses_at = delivery.sent_at + *timeout;
  }
  watch(delivery);
  unacknowledged_.add(std::move(delivery));
  ++consumer.unacknowledged;
  if (!consumer.is_get) ++pushed_;
  room_.add();
  if (room_.is_full()) seek_room();
  return last_tag_;
}

// Other channels give room back without a word, so one that has none looks again now and then.
void Deliveries::seek_room() {
  if (!room_.is_full() || room_.try_to_grow()) {
    waiting_.open();
    return;
  }
  Context& context = link_.context();
  context.timeouts.set_no_later_than(room_alarm_, context.now.steady + std::chrono::seconds{1});
}

void Deliveries::finish(const Delivery& delivery, Outcome outcome) {
  Consumer& consumer = *delivery.consumer;
  consumer.reader ? consumer.reader->settle(delivery.receipt, outcome)
                  : consumer.queue->settle(delivery.place, outcome);
  if (outcome == Outcome::ack) link_.count_delivery(MessageStat::ack);
  room_.remove();
  if (!consumer.is_get) {
    if (consumer.unacknowledged-- == consumer.prefetch) consumer.resume();
    --pushed_;
  }
  waiting_.open();
}

void Deliveries::put_back(std::vector<Delivery>&& deliveries) {
  for (const Delivery& delivery : deliveries) watch(delivery);
  unacknowledged_.put_back(std::move(deliveries));
}

void Deliveries::requeue_all(Outcome outcome) {
  unacknowledged_.take_all([&](const Delivery& delivery) { finish(delivery, outcome); });
}

void Deliveries::abandon() {
  while (!consumers_.empty()) cancel(std::string{consumers_.begin()->first});
  requeue_all(Outcome::requeue);
  timeout_alarm_.cancel();
}

}  // namespace routing
