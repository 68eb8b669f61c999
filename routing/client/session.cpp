#include "routing/client/session.hpp"

#include "amqp/properties.hpp"
#include "routing/client/publishing.hpp"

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
    : link_(link), retry_(retry), declarations_(link), deliveries_(link, std::move(on_timeout)) {}

MaybeError Session::publish(Publish& publish) {
  if (publish.extends_hold) return extend_hold(publish);
  const auto routed = route_publish(link_, publish, deliveries_.reply_address());
  if (!routed) return routed.error();
  const Route& route = **routed;
  if (!awaits_keys() && (!route.reads_ids || transaction_)) return enter(std::move(publish), route);

  // Anew each time, since the route may have changed.
  KeyQuestions questions;
  questions.ask(route.queues, *publish.message);
  if (!questions.are_answered(retry_)) {
    key_questions_ = std::move(questions);
    return {};
  }
  key_questions_ = {};
  if (auto failure = questions.failure()) return failure;
  return enter(std::move(publish), route);
}

MaybeError Session::enter(Publish&& publish, const Route& route) {
  count_routed(link_, route);
  const bool has_delayed = route.first_delayed < route.queues.size();
  if (!transaction_ && !has_delayed) {
    post(route, publish, [&](std::size_t /*index*/) -> const Publish& { return publish; });
    return {};
  }

  Versions versions{std::move(publish)};
  if (has_delayed) {
    if (auto failure = versions.delay_from(route.first_delayed)) return failure;
  }
  if (transaction_) return transaction_->add(std::move(versions), route);
  post(route, versions.original(),
       [&](std::size_t index) -> const Publish& { return versions.for_queue(index); });
  return {};
}

template <typename VersionFor>
void Session::post(const Route& route, const Publish& original, VersionFor version_for) {
  bool accepted = true;
  bool stored = false;
  for (std::size_t index = 0; index < route.queues.size(); ++index) {
    Queue& queue = *route.queues[index];
    const Publish& version = version_for(index);
    const bool deduplicates = route.reads_ids && queue.deduplicates();
    const bool taken = deduplicates ? queue.publish_once(version.message, version.traits)
                                    : queue.publish(version.message, version.traits);
    if (deduplicates) queue.deliver_if_fleeting(version.traits);
    accepted = accepted && taken;
    // The original of a duplicate may be stored, whatever the duplicate's own delivery mode.
    stored = stored || (taken && (deduplicates || queue.stores(version.traits)));
  }
  finish_publish(link_, original, !route.queues.empty(), route.reply_addresses);
  if (confirms_) confirms_->add(accepted, stored ? link_.context().journal.pending() : CommitId{});
}

// It acts at once, also in a transaction. One that comes too late is as a message with no route.
MaybeError Session::extend_hold(const Publish& request) {
  const auto is_held =
      deliveries_.extend(amqp::Properties::of(request.message->properties()).header_fields());
  if (!is_held) return is_held.error();
  finish_publish(link_, request, *is_held, {});
  if (confirms_) confirms_->add(/*accepted=*/true, CommitId{});
  return {};
}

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
  ChannelReport report{link_.client, link_.channel, confirms_.has_value(),
                       transaction_.has_value()};
  deliveries_.describe_in(report);
  if (confirms_) report.unconfirmed = confirms_->unanswered();
  if (transaction_) transaction_->describe_in(report);
  report.stats = link_.meter.read(link_.context().now.steady);
  return report;
}

void Session::abandon() {
  if (transaction_) transaction_->roll_back();
  key_questions_ = {};
  deliveries_.abandon();
}

template <typename... Methods>
Result<Reply> Session::dispatch(std::string_view payload) {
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
  return dispatch<AccessRequest, ChannelFlow, ExchangeDeclare, ExchangeDelete, ExchangeBind,
                  ExchangeUnbind, QueueDeclare, QueueBind, QueueUnbind, QueuePurge, QueueDelete,
                  BasicQos, BasicConsume, BasicCancel, BasicGet, BasicRecoverAsync, BasicRecover,
                  ConfirmSelect, TxSelect, TxCommit, TxRollback>(payload);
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
  if (!confirms_) confirms_.emplace(link_);
  return reply_to(method, amqp::ConfirmSelectOk{});
}

Result<Reply> Session::on(const amqp::TxSelect& method) {
  if (confirms_) {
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
                  context.settings.commits_for_every_confirm ? context.journal.pending()
                                                             : context.journal.last_durable());
}

Result<Reply> Session::on(const amqp::TxRollback& method) {
  if (!transaction_) return not_transactional();
  transaction_->roll_back();
  return reply_to(method, amqp::TxRollbackOk{});
}

}  // namespace routing
