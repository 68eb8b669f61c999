#include "server/bench/consumer.hpp"

#include "amqp/content.hpp"

namespace bench {

Consumer::Consumer(Connection& connection, Ledger& ledger, const Workload& workload,
                   std::uint64_t backlog, Tally& tally)
    : connection_(connection),
      ledger_(ledger),
      workload_(workload),
      backlog_(backlog),
      tally_(tally),
      channel_(connection.open_channel(*this)) {
  if (workload.prefetch == 0) return;
  connection.request(
      channel_, amqp::BasicQos{.prefetch_count = static_cast<std::uint16_t>(workload.prefetch)});
}

void Consumer::subscribe() {
  amqp::BasicConsume consume{
      .queue = ledger_.queue(), .consumer_tag = "bench", .no_ack = workload_.ack_every == 0};
  if (workload_.uses_streams()) consume.arguments.add_text("x-stream-offset", "first");
  connection_.request(channel_, consume);
}

bool Consumer::on_frame(const amqp::Frame& frame, Time now) {
  if (expecting_ == Expecting::method) {
    return frame.type == amqp::FrameType::method && on_method(frame.payload);
  }
  if (expecting_ == Expecting::header && frame.type == amqp::FrameType::header) {
    on_header(frame.payload);
  } else if (expecting_ == Expecting::body && frame.type == amqp::FrameType::body) {
    on_body(frame.payload, now);
  } else {
    fail("the broker cut short a delivery from queue {}", ledger_.queue());
  }
  return true;
}

bool Consumer::on_method(std::string_view payload) {
  amqp::Reader in{payload};
  const amqp::MethodId id{in.u32()};
  if (id == amqp::BasicCancel::id) fail("the broker cancelled the consumer of {}", ledger_.queue());
  if (id != amqp::BasicDeliver::id) return false;
  in.short_string();  // The consumer tag. What follows the delivery tag is of no use either.
  tag_ = in.u64();
  if (in.failed()) fail("the broker sent a malformed basic.deliver");
  expecting_ = Expecting::header;
  return true;
}

void Consumer::on_header(std::string_view payload) {
  amqp::ContentHeader header;
  if (!header.decode(payload)) fail("the broker sent a malformed content header");
  if (workload_.drains() ? header.body_size < Stamp::size : header.body_size != workload_.size) {
    fail_on_foreign_message();
  }
  body_size_ = header.body_size;
  body_received_ = 0;
  expecting_ = Expecting::body;
}

void Consumer::on_body(std::string_view piece, Time now) {
  if (body_received_ == 0 && piece.size() >= Stamp::size) {
    std::memcpy(stamp_bytes_.data(), piece.data(), Stamp::size);
  } else if (body_received_ < Stamp::size) {
    piece.copy(&stamp_bytes_[body_received_], Stamp::size - body_received_);
  }
  body_received_ += piece.size();
  if (body_received_ < body_size_) return;
  if (body_received_ > body_size_) fail("the broker sent a body longer than its header said");
  expecting_ = Expecting::method;

  const Stamp stamp = Stamp::at(stamp_bytes_.data());
  check(stamp);
  ++tally_.delivered.count;
  tally_.delivered.latest = now;
  if (!workload_.drains()) tally_.delivered.latency.record(now - stamp.sent);
  if (workload_.ack_every > 0) acknowledge();
}

void Consumer::check(const Stamp& stamp) {
  // A backlog that has lost messages has higher numbers than its size, which the ledger reports.
  constexpr std::uint64_t plausible_loss = std::uint64_t{1} << 30U;
  const bool drains = workload_.drains();
  if (stamp.publisher >= (drains ? Stamp::max_publishers : workload_.publishers) ||
      stamp.sequence >= (drains ? backlog_ + plausible_loss : tally_.published.count)) {
    fail_on_foreign_message();
  }
  ledger_.record(stamp);
  if (stamp.publisher >= lowest_next_.size()) lowest_next_.resize(stamp.publisher + 1);
  if (stamp.sequence < std::exchange(lowest_next_[stamp.publisher], stamp.sequence + 1)) {
    ledger_.fail_on(stamp, "arrived out of order");
  }
}

void Consumer::acknowledge() {
  if (workload_.random_acks > 0) {
    held_tags_.push_back(tag_);
    if (held_tags_.size() > workload_.random_acks) acknowledge_one_held();
  } else if (++unacknowledged_ == workload_.ack_every) {
    write_ack(tag_, std::exchange(unacknowledged_, 0) > 1);
  }
}

void Consumer::acknowledge_one_held() {
  std::uint64_t& chosen = held_tags_[random_() % held_tags_.size()];
  write_ack(std::exchange(chosen, held_tags_.back()), false);
  held_tags_.pop_back();
}

void Consumer::acknowledge_rest() {
  while (!held_tags_.empty()) acknowledge_one_held();
  if (std::exchange(unacknowledged_, 0) > 0) write_ack(tag_, true);
}

void Consumer::write_ack(std::uint64_t tag, bool multiple) {
  constexpr std::size_t size = sizeof(amqp::MethodId) + sizeof tag + 1;
  char* at = amqp::add_frame(connection_.out(), amqp::FrameType::method, channel_, size);
  at = amqp::store(at, static_cast<std::uint32_t>(amqp::BasicAck::id));
  amqp::store(amqp::store(at, tag), static_cast<std::uint8_t>(multiple));
}

void Consumer::fail_on_foreign_message() const {
  fail("queue {} delivered a message that is damaged or not ours", ledger_.queue());
}

}  // namespace bench
