#include "routing/client/session.hpp"

namespace routing {
namespace {

using amqp::Error;
using amqp::MaybeError;
using amqp::ReplyCode;
using amqp::Result;

// The reply to `method`, unless it asked for none.
template <typename Method, typename Answer>
Reply reply_to(const Method& method, const Answer& answer, CommitId after = {}) {
  if constexpr (requires { method.no_wait; }) {
    if (method.no_wait) return {};
  }
  return {amqp::encode_method(answer), after};
}

// Declaring what exists changes nothing.
bool may_change(const Topology& topology, const amqp::QueueDeclare& method) {
  return !method.passive && topology.find_queue(method.queue) == nullptr;
}
bool may_change(const Topology& topology, const amqp::ExchangeDeclare& method) {
  return !method.passive && topology.find_exchange(method.exchange) == nullptr;
}
bool may_change(const Topology& /*topology*/, const auto& /*method*/) { return true; }

Result<Reply> no_reply_unless(MaybeError failure) {
  if (failure) return std::move(*failure);
  return Reply{};
}

Error not_transactional() {
  return {ReplyCode::precondition_failed, "channel is not transactional"};
}

}  // namespace

Session::Session(const Link& link, Task& retry, std::function<void(Error)> on_timeout)
    : link_(link),
      retry_(retry),
      declarations_(link),
      deliveries_(link, std::move(on_timeout)),
      publishes_(link, deliveries_, retry) {}

MaybeError Session::settle(const Settle& settle) {
  if (transaction_) return transaction_->add(settle);
  return deliveries_.take(
      settle, [&](const Delivery& delivery) { deliveries_.finish(delivery, settle.outcome); });
}

MaybeError Session::check_consumers() const {
  for (const auto& [tag, consumer] : consumers()) {
    if (!consumer->queue) continue;
    if (auto failure = link_.access.check_queue(Right::read, consumer->queue->name()))
      return failure;
  }
  return {};
}

ChannelReport Session::report() const {
  ChannelReport report{link_.client, link_.channel, publishes_.has_confirms(),
                       transaction_.has_value()};
  deliveries_.describe_in(report);
  report.unconfirmed = publishes_.unconfirmed();
  if (transaction_) transaction_->describe_in(report);
  report.stats = link_.meter.read(link_.context().now.steady);
  return report;
}

void Session::abandon() {
  if (transaction_) transaction_->roll_back();
  publishes_.forget_keys();
  deliveries_.abandon();
}

template <typename... Methods>
Result<Reply> Session::decode_and_run(std::string_view payload) {
  const amqp::MethodId id = amqp::id_of(payload);
  std::optional<Result<Reply>> result;
  const auto attempt = [&]<typename Method>(Method method) {
    if (auto failure = amqp::decode_method(payload, method)) {
      result.emplace(std::move(*failure));
    } else {
      result.emplace(on(method));
    }
  };
  ((id == Methods::id ? attempt(Methods{}) : void()), ...);
  if (result) return std::move(*result);
  return amqp::unknown_method(id);
}

Result<Reply> Session::request(std::string_view payload) {
  using namespace amqp;
  return decode_and_run<AccessRequest, ChannelFlow, ExchangeDeclare, ExchangeDelete, ExchangeBind,
                        ExchangeUnbind, QueueDeclare, QueueBind, QueueUnbind, QueuePurge,
                        QueueDelete, BasicQos, BasicConsume, BasicCancel, BasicGet,
                        BasicRecoverAsync, BasicRecover, ConfirmSelect, TxSelect, TxCommit,
                        TxRollback>(payload);
}

// An exchange or a queue method. Its reply waits for every change to the topology, not only its
// own: declaring what another client has just declared makes the same promise.
template <typename Method>
Result<Reply> Session::on(const Method& method) {
  if (Context& context = link_.context();
      context.frozen && may_change(link_.host.topology, method)) {
    context.waiting_for_thaw.add(retry_);
    return Reply{};
  }
  if constexpr (requires { method.queue; }) {
    if (declarations_.must_wait_for(method.queue, retry_)) return Reply{};
  }
  const auto answer = declarations_.handle(method);
  if (!answer) return answer.error();
  return reply_to(method, *answer, link_.host.topology.last_change());
}

Result<Reply> Session::on(const amqp::AccessRequest& method) {
  return reply_to(method, amqp::AccessRequestOk{1});
}

Result<Reply> Session::on(const amqp::ChannelFlow& method) {
  if (!method.active) return Error{ReplyCode::not_implemented, "active=false"};
  return reply_to(method, amqp::ChannelFlowOk{method});
}

Result<Reply> Session::on(const amqp::BasicQos& method) {
  if (auto failure = deliveries_.set_prefetch(method)) return std::move(*failure);
  return reply_to(method, amqp::BasicQosOk{});
}

Result<Reply> Session::on(const amqp::BasicConsume& method) {
  if (method.queue == direct_reply_queue) {
    return no_reply_unless(deliveries_.consume(method, nullptr, retry_));
  }
  const auto queue = declarations_.usable_queue(method.queue, Right::read);
  if (!queue) return queue.error();
  return no_reply_unless(deliveries_.consume(method, *queue, retry_));
}

Result<Reply> Session::on(const amqp::BasicCancel& method) {
  deliveries_.cancel(method.consumer_tag);
  return reply_to(method, amqp::BasicCancelOk{{method.consumer_tag}},
                  link_.host.topology.last_change());
}

Result<Reply> Session::on(const amqp::BasicGet& method) {
  const auto queue = declarations_.usable_queue(method.queue, Right::read);
  if (!queue) return queue.error();
  return no_reply_unless(deliveries_.get(**queue, method.no_ack, retry_));
}

Result<Reply> Session::on(const amqp::BasicRecoverAsync& method) {
  if (!method.requeue) return Error{ReplyCode::not_implemented, "requeue=false"};
  deliveries_.requeue_all(Outcome::hand_back);
  return Reply{};
}

Result<Reply> Session::on(const amqp::BasicRecover& method) {
  if (auto done = on(amqp::BasicRecoverAsync{method.requeue}); !done) return done;
  return reply_to(method, amqp::BasicRecoverOk{});
}

Result<Reply> Session::on(const amqp::ConfirmSelect& method) {
  if (transaction_) {
    return Error{ReplyCode::precondition_failed, "cannot switch from tx to confirm mode"};
  }
  publishes_.select_confirms();
  return reply_to(method, amqp::ConfirmSelectOk{});
}

Result<Reply> Session::on(const amqp::TxSelect& method) {
  if (publishes_.has_confirms()) {
    return Error{ReplyCode::precondition_failed, "cannot switch from confirm to tx mode"};
  }
  if (!transaction_) transaction_.emplace(link_, deliveries_);
  return reply_to(method, amqp::TxSelectOk{});
}

Result<Reply> Session::on(const amqp::TxCommit& method) {
  if (!transaction_) return not_transactional();
  if (!transaction_->knows_its_keys(retry_)) return Reply{};
  if (auto failure = transaction_->commit()) return std::move(*failure);
  // What it rejected may be dead-lettered, and that is part of the promise.
  link_.host.catch_up();
  const Context& context = link_.context();
  return reply_to(method, amqp::TxCommitOk{},
                  context.commit_to_confirm(context.journal.last_durable()));
}

Result<Reply> Session::on(const amqp::TxRollback& method) {
  if (!transaction_) return not_transactional();
  transaction_->roll_back();
  return reply_to(method, amqp::TxRollbackOk{});
}

}  // namespace routing
