// How long a delivery may be held: the visibility timeout, its extension, and the consumer timeout.

#include "routing/arguments.hpp"
#include "routing/client/deliveries.hpp"
#include "routing/delay.hpp"

namespace routing {
namespace {

// Each check looks at every outstanding delivery.
constexpr Duration least_between_checks = std::chrono::milliseconds{100};

}  // namespace

void Deliveries::watch(const Delivery& delivery) {
  link_.context().timeouts.set_no_later_than(timeout_alarm_, delivery.due());
}

amqp::Result<bool> Deliveries::extend(amqp::TableView headers) {
  // Above this, a real is not exact.
  constexpr std::int64_t highest_tag = 1LL << 53;
  const auto header = [&](std::string_view name) {
    return amqp::Field{name, headers.find(name).value_or(amqp::FieldValue{})};
  };
  const auto tag = number_in_header(header("x-delivery-tag"), 1, highest_tag, "a delivery tag");
  if (!tag) return tag.error();
  std::optional<Duration> timeout;
  if (const amqp::Field asked = header("x-visibility-timeout"); headers.find(asked.name)) {
    const auto count = number_in_header(asked, 1, longest_ttl_ms, "milliseconds");
    if (!count) return count.error();
    timeout = std::chrono::milliseconds{*count};
  }

  if (silence_.end()) end_pause();
  Delivery* const delivery = unacknowledged_.find(static_cast<DeliveryTag>(*tag));
  if (delivery == nullptr) return false;
  if (!timeout) timeout = delivery->consumer->queue->options().visibility_timeout;
  delivery->sent_at = link_.context().now.steady;
  delivery->lapses_at = timeout ? delivery->sent_at + *timeout : SteadyTime::max();
  watch(*delivery);
  return true;
}

void Deliveries::review_timeouts() {
  Context& context = link_.context();
  if (unacknowledged_.size() > 0) context.timeouts.set(timeout_alarm_, context.now.steady);
}

void Deliveries::lapse(const Delivery& delivery) {
  Context& context = link_.context();
  last_lapsed_ = std::max(last_lapsed_, delivery.tag);
  if (const Duration pause = silence_.note_lapse(delivery.sent_at, context.now.steady);
      pause > Duration{}) {
    context.timeouts.set(pause_, context.now.steady + pause);
  }
  finish(delivery, Outcome::requeue);
}

void Deliveries::end_pause() {
  pause_.cancel();
  waiting_.open();
}

void Deliveries::check_timeouts() {
  Context& context = link_.context();
  unacknowledged_.take_lapsed(context.now.steady, [this](const Delivery& one) { lapse(one); });
  const Delivery* const first = unacknowledged_.first_due();
  if (first == nullptr) return;
  const Duration timeout = first->consumer->timeout();
  if (const SteadyTime due = first->due(); due > context.now.steady) {
    context.timeouts.set(timeout_alarm_, std::max(due, context.now.steady + least_between_checks));
    return;
  }
  on_timeout_(amqp::error(
      amqp::ReplyCode::precondition_failed,
      "delivery acknowledgement on channel {} timed out. Timeout value used: {} ms. This timeout "
      "value can be configured, see consumers doc guide to learn more",
      link_.channel, duration_cast<std::chrono::milliseconds>(timeout).count()));
}

}  // namespace routing
