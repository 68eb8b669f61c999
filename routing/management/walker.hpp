#pragma once

#include <functional>
#include <memory>

#include "routing/host.hpp"
#include "routing/management/walk.hpp"
#include "routing/stream/feed.hpp"

namespace routing {

// Takes a walk one slice further. A slice waits for the disk only until it has made some way, so it
// holds few messages at a time.
class Walker {
 public:
  // `on_over` may destroy it.
  Walker(Host& host, std::shared_ptr<Walk> walk, std::function<void(Walker&)> on_over)
      : host_(host), walk_(std::move(walk)), on_over_(std::move(on_over)) {}

  void run();
  void end(amqp::MaybeError failure);

 private:
  enum class Step : std::uint8_t { made, awaits_page };

  amqp::MaybeError check(const Queue* queue) const;
  bool has_room_in_slice() const;
  Step take_step(Queue& queue);
  Step visit_log(Queue& queue);
  Step visit_next(Queue& queue);
  Step visit_chosen(Queue& queue);
  Step visit(Queue& queue, Backlog& shelf, Place place);
  bool matches(const amqp::Message& message) const;
  std::optional<Skip> redrive(Queue& source, Place place);
  void skip(Skip reason) { ++walk_->skipped[static_cast<std::size_t>(reason)]; }

  Host& host_;
  std::shared_ptr<Walk> walk_;
  std::function<void(Walker&)> on_over_;
  std::shared_ptr<Queue> fed_by_;
  std::optional<Feed> feed_;
  std::size_t steps_ = 0;
  std::size_t bytes_ = 0;
  Task retry_{[this] { run(); }};
};

}  // namespace routing
