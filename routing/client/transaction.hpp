#pragma once

#include <memory>
#include <string>
#include <vector>

#include "routing/client/deliveries.hpp"
#include "routing/client/publish_steps.hpp"

namespace routing {

// What a transactional channel has done since its last commit. A commit applies it all in one
// turn, and so in one batch.
class Transaction {
 public:
  Transaction(const Link& link, Deliveries& deliveries)
      : link_(link), deliveries_(deliveries), claim_(link.context().allowances().transactions) {}

  amqp::MaybeError add(Versions&& versions, const Route& route);
  amqp::MaybeError add(const Settle& settle);
  // False while its deduplication keys are being read. `retry` is then made to wait.
  bool knows_its_keys(Task& retry);
  // Applies nothing if it fails. Requires: knows_its_keys(), just before.
  amqp::MaybeError commit();
  void roll_back();
  void describe_in(ChannelReport& report) const {
    report.uncommitted = publishes_.size();
    report.acks_uncommitted = settlements_.size();
  }

 private:
  struct Routed {
    Versions versions;
    std::vector<std::shared_ptr<Queue>> queues;
    std::vector<std::string> reply_addresses;
  };
  struct Settlement {
    Delivery delivery;
    Outcome outcome;
  };

  amqp::MaybeError check_room() const;
  amqp::MaybeError check_cursors() const;

  const Link& link_;
  Deliveries& deliveries_;
  std::vector<Routed> publishes_;
  std::vector<Settlement> settlements_;
  KeyQuestions key_questions_;
  Allowance::Claim claim_;
  // Writing a commit takes more memory still, so the claim lasts until that is over.
  Alarm<CommitId> written_{[this] { claim_.set(0); }};
};

}  // namespace routing
