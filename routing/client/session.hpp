#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "routing/client/declarations.hpp"
#include "routing/client/deliveries.hpp"
#include "routing/client/publishes.hpp"
#include "routing/client/transaction.hpp"

namespace routing {

// A method's answer, which may promise that something is on disk.
struct Reply {
  std::string payload;  // Empty if there is nothing to send.
  CommitId after{};
};

// A channel from its opening to its closing: carries out its methods.
class Session {
 public:
  // `retry` is made to wait when a method cannot be carried out yet, and must be given again.
  Session(const Link& link, Task& retry, std::function<void(amqp::Error)> on_timeout);

  // Leaves `publish` whole if it makes `retry` wait.
  amqp::MaybeError publish(Publish& publish) {
    return publishes_.take(publish, transaction_ ? &*transaction_ : nullptr);
  }
  bool awaits_keys() const { return publishes_.awaits_keys(); }
  amqp::MaybeError settle(const Settle& settle);
  amqp::Result<Reply> request(std::string_view payload);

  const std::map<std::string, ConsumerRef>& consumers() const { return deliveries_.consumers(); }
  // Whether its consumers may still read their queues.
  amqp::MaybeError check_consumers() const;
  void review_timeouts() { deliveries_.review_timeouts(); }
  ChannelReport report() const;

  // Gives back all that it holds. Only its confirms go on.
  void abandon();
  void release_confirms() { publishes_.release_confirms(); }
  CommitId last_awaited() const { return publishes_.last_awaited(); }

 private:
  template <typename... Methods>
  amqp::Result<Reply> decode_and_run(std::string_view payload);
  template <typename Method>
  amqp::Result<Reply> on(const Method& method);
  amqp::Result<Reply> on(const amqp::AccessRequest& method);
  amqp::Result<Reply> on(const amqp::ChannelFlow& method);
  amqp::Result<Reply> on(const amqp::BasicQos& method);
  amqp::Result<Reply> on(const amqp::BasicConsume& method);
  amqp::Result<Reply> on(const amqp::BasicCancel& method);
  amqp::Result<Reply> on(const amqp::BasicGet& method);
  amqp::Result<Reply> on(const amqp::BasicRecoverAsync& method);
  amqp::Result<Reply> on(const amqp::BasicRecover& method);
  amqp::Result<Reply> on(const amqp::ConfirmSelect& method);
  amqp::Result<Reply> on(const amqp::TxSelect& method);
  amqp::Result<Reply> on(const amqp::TxCommit& method);
  amqp::Result<Reply> on(const amqp::TxRollback& method);

  const Link& link_;
  Task& retry_;
  Declarations declarations_;
  Deliveries deliveries_;
  Publishes publishes_;
  std::optional<Transaction> transaction_;
};

}  // namespace routing
