#pragma once

#include <functional>
#include <map>
#include <string>

#include "routing/client/delivery_room.hpp"
#include "routing/client/link.hpp"
#include "routing/client/silence.hpp"
#include "routing/client/unacknowledged.hpp"

namespace routing {

// The consuming side of a channel: its consumers, its prefetch, and what it has yet to settle.
class Deliveries {
 public:
  // `on_timeout` is called, from an alarm, when a delivery has been held for too long.
  Deliveries(const Link& link, std::function<void(amqp::Error)> on_timeout);

  amqp::MaybeError set_prefetch(const amqp::BasicQos& qos);
  // Sends consume-ok itself, ahead of any delivery; or has `retry` wait for a new cursor's commit.
  // `queue` is null for direct reply-to.
  amqp::MaybeError consume(const amqp::BasicConsume& method, Queue* queue, Task& retry);
  void cancel(const std::string& tag);
  // Sends the answer; or has `retry` wait until it can be given.
  amqp::MaybeError get(Queue& queue, bool no_ack, Task& retry);
  // Empty unless the channel consumes direct replies.
  const std::string& reply_address() const { return reply_address_; }

  const std::map<std::string, ConsumerRef>& consumers() const { return consumers_; }
  void describe_in(ChannelReport& report) const;
  void review_timeouts();

  // Hands over the deliveries that `settle` names, each to be given to finish() or put_back().
  template <typename Receive>
  amqp::MaybeError take(const Settle& settle, Receive receive) {
    if (silence_.end()) end_pause();
    if (settle.multiple && settle.tag == 0) {
      unacknowledged_.take_all(receive);
    } else if (!unacknowledged_.take(settle.tag, settle.multiple, receive)) {
      if (settle.tag == 0 || settle.tag > last_lapsed_) {
        return amqp::error(amqp::ReplyCode::precondition_failed, "unknown delivery tag {}",
                           settle.tag);
      }
      if (settle.multiple) unacknowledged_.take_before(settle.tag, receive);
    }
    return {};
  }
  void finish(const Delivery& delivery, Outcome outcome);
  void put_back(std::vector<Delivery>&& deliveries);
  // Starts anew the time of the delivery that `headers` name. False if that is held no longer.
  amqp::Result<bool> extend(amqp::TableView headers);
  void requeue_all(Outcome outcome);
  // Cancels every consumer, and requeues every delivery.
  void abandon();

 private:
  friend class Consumer;

  bool has_shared_room() const {
    return (shared_prefetch_ == 0 || pushed_ < shared_prefetch_) && !room_.is_full() &&
           !pause_.link.is_linked();
  }
  amqp::MaybeError check_consume(const amqp::BasicConsume& method, Queue* queue) const;
  amqp::MaybeError read_arguments(Consumer& consumer, Task& retry) const;
  amqp::MaybeError open_reader(Consumer& consumer, ReaderOptions&& options, Task& retry) const;
  DeliveryTag track(Consumer& consumer, const Taken& taken);
  void watch(const Delivery& delivery);
  void lapse(const Delivery& delivery);
  void end_pause();
  void seek_room();
  void check_timeouts();

  const Link& link_;
  std::function<void(amqp::Error)> on_timeout_;
  std::map<std::string, ConsumerRef> consumers_;
  std::string reply_address_;

  std::uint16_t consumer_prefetch_ = 0;
  std::uint16_t shared_prefetch_ = 0;
  std::uint64_t pushed_ = 0;  // Unsettled deliveries to consumers.
  DeliveryRoom room_;
  Alarm<SteadyTime> room_alarm_{[this] { seek_room(); }};
  WaitingRoom waiting_;

  DeliveryTag last_tag_ = 0;
  // Settling a tag up to this is no error. A list of those that have lapsed could grow for ever.
  DeliveryTag last_lapsed_ = 0;
  Silence silence_;
  Alarm<SteadyTime> pause_{[this] { end_pause(); }};
  Unacknowledged unacknowledged_;
  Alarm<SteadyTime> timeout_alarm_{[this] { check_timeouts(); }};
};

}  // namespace routing
