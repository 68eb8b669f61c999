#include "routing/client/channel.hpp"

#include "routing/client/client.hpp"

namespace routing {
namespace {

using amqp::Error;
using amqp::MethodId;
using amqp::ReplyCode;

std::size_t size_of(const Command& command) {
  if (const auto* publish = std::get_if<Publish>(&command.action)) {
    return sizeof command + publish->message->footprint();
  }
  const auto* request = std::get_if<Request>(&command.action);
  return sizeof command + (request == nullptr ? 0 : request->payload.size());
}

Error not_open() { return {ReplyCode::channel_error, "expected 'channel.open'"}; }

}  // namespace

Channel::Channel(Client& client, Link&& link) : client_(client), link_(std::move(link)) {}

void Channel::submit(Command&& command) {
  if (!is_busy() && run_and_throttle(command)) return;
  client_.parked(size_of(command));
  parked_.push_back({std::move(command), {}});
  if (next_to_look_at_ == parked_.end()) --next_to_look_at_;
  look_ahead();
}

void Channel::look_ahead() {
  if (!session_ || !session_->awaits_keys()) return;
  // Beyond this, only a publish whose turn has come asks about its keys.
  const Context& context = link_.context();
  const std::size_t most_bytes = context.journal.limit() / 2;
  for (; next_to_look_at_ != parked_.end() && context.key_question_bytes < most_bytes;
       ++next_to_look_at_) {
    if (const auto* publish = std::get_if<Publish>(&next_to_look_at_->command.action)) {
      next_to_look_at_->questions = ask_ahead(link_, *publish);
    }
  }
}

void Channel::run_parked() {
  while (!held_reply_ && !parked_.empty()) {
    Command& command = parked_.front().command;
    const std::size_t size = size_of(command);
    if (!has_failed_connection_ && !run_and_throttle(command)) return look_ahead();
    if (next_to_look_at_ == parked_.begin()) ++next_to_look_at_;
    parked_.pop_front();
    client_.unparked(size);
  }
  if (!is_busy()) client_.channel_is_idle(link_.channel);
}

bool Channel::run_and_throttle(Command& command) {
  TaskList*& relief = link_.context().publisher_must_wait_in;
  relief = nullptr;
  const bool is_done = run(command);
  if (relief != nullptr) client_.throttle(*relief);
  return is_done;
}

bool Channel::run(Command& command) {
  if (const auto* method = std::get_if<Request>(&command.action)) {
    request(method->payload);
    return !resume_.link.is_linked();
  }
  // What races with our close is discarded.
  if (state_ == State::awaiting_close_ok) return true;

  const bool is_open = state_ == State::open;
  if (auto* publish = std::get_if<Publish>(&command.action)) {
    if (Context& context = link_.context(); context.is_overrun()) {
      context.waiting_for_budget.add(resume_);
      return false;
    }
    if (auto failure = is_open ? session_->publish(*publish) : not_open()) {
      fail(*failure, amqp::BasicPublish::id);
    } else if (session_->awaits_keys()) {
      return false;
    }
  } else if (const auto* settle = std::get_if<Settle>(&command.action)) {
    if (auto failure = is_open ? session_->settle(*settle) : not_open()) {
      fail(*failure, settle->method);
    }
  } else {
    const Refusal& refusal = std::get<Refusal>(command.action);
    fail(is_open ? refusal.error : not_open(), refusal.cause);
  }
  link_.host.send_on_dead_letters();
  return true;
}

void Channel::request(std::string_view payload) {
  const MethodId id = amqp::id_of(payload);
  if (id == amqp::ChannelCloseOk::id) {
    if (state_ == State::awaiting_close_ok) state_ = State::closed;
  } else if (id == amqp::ChannelClose::id && state_ != State::closed) {
    close(payload);
  } else if (state_ == State::awaiting_close_ok) {
    return;
  } else if (id == amqp::ChannelOpen::id) {
    open(payload);
  } else if (state_ == State::closed) {
    fail(not_open(), id);
  } else {
    // So that counts, and what a get finds, reflect every command before this one.
    link_.host.catch_up();
    auto answer = session_->request(payload);
    answer ? reply(std::move(*answer)) : fail(answer.error(), id);
  }
}

void Channel::open(std::string_view payload) {
  amqp::ChannelOpen method;
  amqp::MaybeError failure = amqp::decode_method(payload, method);
  if (state_ == State::open)
    failure = Error{ReplyCode::channel_error, "second 'channel.open' seen"};
  if (!failure) failure = client_.count_open_channel();
  if (failure) {
    fail(*failure, amqp::ChannelOpen::id);
    return;
  }
  state_ = State::open;
  session_ =
      std::make_unique<Session>(link_, resume_, [this](Error late) { interrupt(std::move(late)); });
  link_.send(amqp::ChannelOpenOk{});
}

void Channel::close(std::string_view payload) {
  amqp::ChannelClose method;
  if (const auto failure = amqp::decode_method(payload, method)) {
    fail(*failure, amqp::ChannelClose::id);
  } else if (state_ == State::open) {
    end_session(State::closed, amqp::encode_method(amqp::ChannelCloseOk{}));
  } else {
    // It has crossed ours, which the client must still answer.
    link_.send(amqp::ChannelCloseOk{});
  }
}

void Channel::fail(const Error& failure, MethodId cause) {
  if (failure.closes_connection()) {
    has_failed_connection_ = true;
    client_.fail(failure, cause);
  } else {
    end_session(State::awaiting_close_ok, amqp::encode_close<amqp::ChannelClose>(failure, cause));
  }
}

void Channel::end_session(State next, std::string last_words) {
  abandon();
  state_ = next;
  link_.host.catch_up();
  reply({std::move(last_words), last_awaited()});
}

CommitId Channel::last_awaited() const {
  return std::max(link_.context().journal.last_durable(),
                  session_ ? session_->last_awaited() : CommitId{});
}

void Channel::abandon() {
  if (state_ != State::open) return;
  session_->abandon();
  state_ = State::closed;
  client_.count_closed_channel();
}

void Channel::release_confirms() {
  if (session_) session_->release_confirms();
}

void Channel::reply(Reply&& reply) {
  if (reply.payload.empty()) return;
  Journal& journal = link_.context().journal;
  if (!journal.is_committed(reply.after)) {
    held_reply_ = std::move(reply.payload);
    journal.await(reply_alarm_, reply.after);
    return;
  }
  release_confirms();
  if (state_ != State::open) session_.reset();
  link_.outlet.send_payload(link_.channel, std::move(reply.payload));
}

void Channel::send_held_reply() {
  reply({std::exchange(held_reply_, std::nullopt).value_or(""), {}});
  nudge();
}

void Channel::review_consumers() {
  if (state_ != State::open) return;
  if (auto failure = session_->check_consumers()) interrupt(std::move(*failure));
}

void Channel::review_timeouts() {
  if (state_ == State::open) session_->review_timeouts();
}

void Channel::interrupt(Error failure) {
  // Ahead of what is parked, which may be waiting for a client that has stopped reading.
  parked_.push_front({{link_.channel, Refusal{std::move(failure), MethodId::none}}, {}});
  client_.parked(size_of(parked_.front().command));
  nudge();
}

void Channel::nudge() {
  resume_.link.unlink();
  link_.context().client_work.add(resume_);
}

}  // namespace routing
