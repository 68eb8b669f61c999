#pragma once

#include <optional>

#include "routing/client/confirms.hpp"
#include "routing/client/deliveries.hpp"
#include "routing/client/transaction.hpp"

namespace routing {

// Brings a channel's publishes to their queues, and answers them.
class Publishes {
 public:
  // `retry` is made to wait while a publish's deduplication keys are being read.
  Publishes(const Link& link, Deliveries& deliveries, Task& retry)
      : link_(link), deliveries_(deliveries), retry_(retry) {}

  // Leaves `publish` whole if it makes `retry` wait. A `transaction` holds it until its commit.
  amqp::MaybeError take(Publish& publish, Transaction* transaction);
  bool awaits_keys() const { return !key_questions_.empty(); }
  void forget_keys() { key_questions_ = {}; }

  void select_confirms() {
    if (!confirms_) confirms_.emplace(link_);
  }
  bool has_confirms() const { return confirms_.has_value(); }
  std::size_t unconfirmed() const { return confirms_ ? confirms_->unanswered() : 0; }
  CommitId last_awaited() const { return confirms_ ? confirms_->last_awaited() : CommitId{}; }
  void release_confirms() {
    if (confirms_) confirms_->release();
  }

 private:
  amqp::MaybeError enqueue_or_hold(Publish&& publish, const Route& route, Transaction* transaction);
  template <typename VersionFor>
  void enqueue(const Route& route, const Publish& original, VersionFor version_for);
  amqp::MaybeError extend_hold(const Publish& request);

  const Link& link_;
  Deliveries& deliveries_;
  Task& retry_;
  KeyQuestions key_questions_;  // Of the publish that waits.
  std::optional<Confirms> confirms_;
};

}  // namespace routing
