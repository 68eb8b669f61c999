#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <memory>

#include "routing/client/outlet.hpp"
#include "routing/queue/queue.hpp"
#include "routing/stream/reader.hpp"

namespace routing {

class Deliveries;

// Who a delivery went to: a consumer, or a single basic.get. Its unacknowledged deliveries keep
// it, and through it their queue, alive.
class Consumer final : public Subscriber,
                       public boost::intrusive_ref_counter<Consumer, boost::thread_unsafe_counter> {
 public:
  Consumer(Deliveries& channel, std::shared_ptr<Queue> source)
      : queue(std::move(source)), channel_(channel) {}

  // In deliveries.cpp, since each is the channel's decision.
  bool has_room() const override;
  void wait_for_room() override;
  void deliver(Taken&& taken) override;
  void orphan() override;
  ConsumerReport report() const override;
  // How long it may hold a delivery. Requires: it has a queue.
  Duration timeout() const;
  bool has_chosen_timeout() const { return own_timeout || queue->options().consumer_timeout; }

  // It may have room again. Requires: it has a queue.
  void resume() { reader ? reader->resume() : queue->resume(*this); }
  bool at_own_limit() const { return prefetch != 0 && unacknowledged >= prefetch; }

  std::shared_ptr<Queue> queue;          // Null for direct reply-to.
  std::unique_ptr<StreamReader> reader;  // Null unless that is a stream.
  Outlet::Tag tag;
  std::uint16_t prefetch = 0;
  std::uint64_t unacknowledged = 0;
  bool is_get = false;  // A get counts against no prefetch.
  std::optional<Duration> own_timeout;
  amqp::FieldTable arguments;

 private:
  Deliveries& channel_;
  Task resume_{[this] { resume(); }};
};

using ConsumerRef = boost::intrusive_ptr<Consumer>;

}  // namespace routing
