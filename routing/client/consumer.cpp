#include "routing/client/deliveries.hpp"
#include "routing/stream/stream.hpp"

namespace routing {
namespace {

// Direct replies cannot wait in a queue, so far more of them may wait for the socket.
constexpr std::size_t direct_reply_window = 64 * mib;

}  // namespace

bool Consumer::has_room() const {
  const Outlet& outlet = channel_.link_.outlet;
  if (!queue) return outlet.has_room(direct_reply_window);
  // A no-ack consumer uses up none of the channel's prefetch, but waits while it is used up.
  return outlet.has_room() && !at_own_limit() && channel_.has_shared_room();
}

void Consumer::wait_for_room() {
  if (at_own_limit()) return;  // Its next acknowledgement resumes it.
  Outlet& outlet = channel_.link_.outlet;
  (outlet.has_room() ? channel_.waiting_ : outlet.waiting).add(resume_);
}

void Consumer::deliver(Taken&& taken) {
  const DeliveryTag delivery_tag = channel_.track(*this, taken);
  channel_.link_.outlet.deliver(channel_.link_.channel, tag, delivery_tag, std::move(taken));
}

void Consumer::orphan() {
  if (reader) reader->stop();
  if (channel_.link_.client.takes_cancel) channel_.link_.send(amqp::BasicCancel{tag.text, true});
  channel_.consumers_.erase(channel_.consumers_.find(tag.text));
}

ConsumerReport Consumer::report() const {
  return {channel_.link_.client,
          channel_.link_.channel,
          tag.text,
          queue->name(),
          no_ack,
          exclusive,
          reader ? reader->has_cursor() : queue->options().single_active_consumer,
          reader ? reader->is_active() : queue->subscribers().is_active(*this),
          prefetch,
          timeout(),
          arguments};
}

Duration Consumer::timeout() const {
  return own_timeout.value_or(queue->options().consumer_timeout.value_or(
      channel_.link_.context().settings.consumer_timeout));
}

}  // namespace routing
