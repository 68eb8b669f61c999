#include "server/connection/connection.hpp"

#include "server/log.hpp"
#include "server/runtime/host_runner.hpp"

namespace server {
namespace {

using Phase = Protocol::Phase;
using namespace std::chrono_literals;

// One write takes the deliveries that one read has brought.
constexpr std::size_t write_size = 512 * routing::kib;
// Of a read or a write whose rest may have to be kept, while there is little room for that.
constexpr std::size_t small_step = 4 * routing::kib;
// Of writes to one connection, before the others have their turn.
constexpr int writes_per_turn = 2;
constexpr auto handshake_timeout = 10s;
// For a closing client to take more of our bytes, or to answer.
constexpr auto closing_timeout = 5s;
// A tick is half a heartbeat interval, and a client may miss two heartbeats.
constexpr int most_silent_ticks = 5;

}  // namespace

Connection::Connection(EventLoop& loop, access::Doorkeeper& doorkeeper, Stream stream,
                       routing::ConnectionId id, Peer peer)
    : loop_(loop),

      id_(id),
      stream_(std::move(stream)),
      protocol_(id, doorkeeper, std::move(peer), loop.headroom()),
      buffers_(loop.headroom().allowances->buffers),
      frame_(loop.headroom().allowances->frames),
      timer_(loop.io()) {}

void Connection::start() {
  loop_.add(id_, shared_from_this());
  set_timer();
  await_readable();
}

void Connection::receive(routing::Output&& output) {
  protocol_.receive(std::move(output));
  advance();
}

void Connection::turn_away_if_opening() {
  if (protocol_.phase() != Phase::opening) return;
  protocol_.fail({amqp::shutdown_error()});
  advance();
}

void Connection::abort(const amqp::Error& reason) {
  protocol_.abort(reason);
  advance();
}

void Connection::review(Round round) {
  if (auto input = protocol_.take_traffic()) protocol_.host().submit(std::move(*input));
  if (awaits_room_ && protocol_.has_stopped() && std::exchange(has_waited_a_round_, true)) {
    protocol_.announce_stop();
    submit_input();
  }

  // What we do not read is not its fault; but bodies that it has left half sent to start another
  // are.
  Holding inbound = protocol_.inbound();
  if (!is_reading()) inbound = {protocol_.has_stopped() ? inbound.large_bodies : 0, 0};
  const bool does_not_send = receiving_.has_stalled(round, inbound);
  const bool does_not_read = sending_.has_stalled(round, outbound());
  if (does_not_read) {
    log::at(log::Level::warning,
            "{}: closed, since the broker is short of memory, and it does not read what it is sent",
            protocol_.peer().name());
    close();
  } else if (does_not_send) {
    protocol_.give_up_input(
        {amqp::ReplyCode::resource_error,
         "the broker is short of memory, and this connection has left a message half sent"});
    advance();
  }
}

bool Connection::try_to_publish() {
  if (protocol_.has_stopped()) {
    const std::size_t kept = protocol_.unparsed_bytes();
    protocol_.receive({}, loop_.headroom().shortage());
    if (protocol_.has_stopped() && protocol_.unparsed_bytes() == kept) {
      submit_input();
      return false;
    }
  }
  awaits_room_ = has_waited_a_round_ = false;
  advance();
  return true;
}

bool Connection::try_to_finish_frame() {
  if (!claim_frame()) return false;
  awaits_frame_room_ = false;
  advance();
  return true;
}

bool Connection::claim_frame() {
  const std::size_t size = protocol_.awaited_frame_size();
  if (size > std::max(small_step, frame_.bytes())) return frame_.try_set(size);
  frame_.set(size > small_step ? size : 0);
  return true;
}

void Connection::read_when_possible() {
  if (!awaits_frame_room_ && !claim_frame()) {
    frame_.set(0);
    awaits_frame_room_ = true;
    loop_.await_room(EventLoop::Room::frame, id_, protocol_.awaited_frame_size());
  }
  if (protocol_.has_stopped() && !std::exchange(awaits_room_, true)) {
    loop_.await_room(EventLoop::Room::publish, id_, protocol_.stop().large_body);
  }
  if (is_reading() && !awaits_readable_) await_readable();
}

void Connection::advance() {
  if (protocol_.is_held()) {
    hold();
    return;
  }
  if (!awaits_writable_) write();
  if (!stream_.is_open()) return;
  submit_input();
  if (protocol_.phase() != timed_phase_) set_timer();
  // Closing at once could reset the connection, and the client might never read our last words.
  if (protocol_.hangs_up() && !awaits_writable_ && !std::exchange(has_shut_down_, true)) {
    stream_.end_sending();
  }
  read_when_possible();
  buffers_.set(protocol_.inbound().buffers + outbound().buffers);
}

void Connection::submit_input() {
  if (auto input = protocol_.take_input()) protocol_.host().submit(std::move(*input));
}

void Connection::await_readable() {
  awaits_readable_ = true;
  stream_.wait(asio::socket_base::wait_read, [self = shared_from_this()](std::error_code) {
    self->awaits_readable_ = false;
    if (self->stream_.is_open() && self->is_reading()) self->read();
  });
}

void Connection::read() {
  const Shortage shortage = loop_.headroom().shortage();
  std::span<char> buffer = loop_.read_buffer();
  if ((shortage != Shortage::none || loop_.headroom().buffers_are_short()) &&
      protocol_.body_bytes_missing() < buffer.size()) {
    buffer = buffer.first(stream_.tls() == nullptr ? small_step : Stream::largest_record);
  }
  const auto size = stream_.read(buffer);
  if (!size) {
    close();
    return;
  }
  if (*size > 0) silent_ticks_ = 0;
  receiving_.note_moved(*size);
  protocol_.receive({buffer.data(), *size}, shortage);
  advance();
}

void Connection::write() {
  if (!unsent_.empty()) {
    const std::string_view rest = unsent_.view().substr(sent_);
    const auto size = stream_.write(rest);
    sent_ += size.value_or(0);
    if (!note_written(size, rest.size())) return;
    unsent_ = {};
    sent_ = 0;
  }
  for (int writes = 0; protocol_.has_output() || owes_heartbeat_; ++writes) {
    if (writes == writes_per_turn) {
      await_writable();
      return;
    }
    if (!write_more()) return;
  }
}

// True if the socket has taken all.
bool Connection::write_more() {
  WriteBuffer& buffer = loop_.write_buffer();
  // Under TLS each piece would be a record and a system call of its own.
  buffer.lend_bodies(stream_.tls() == nullptr);
  if (std::exchange(owes_heartbeat_, false)) {
    amqp::write_frame(buffer.frames(), {amqp::FrameType::heartbeat, 0, {}});
  }
  protocol_.fill(buffer, loop_.headroom().buffers_are_short() ? 4 * small_step : write_size);
  const std::size_t offered = buffer.size();
  const auto size = stream_.write(buffer.pieces());
  if (size && *size < offered) buffer.copy_rest(*size, unsent_);
  buffer.clear();
  return note_written(size, offered);
}

// True if that was all. If not, it waits or closes.
bool Connection::note_written(std::optional<std::size_t> size, std::size_t offered) {
  if (!size) {
    close();
    return false;
  }
  protocol_.count_sent(*size);
  sending_.note_moved(*size);
  wrote_since_tick_ = wrote_since_tick_ || *size > 0;
  if (*size == offered) return true;
  await_writable();
  return false;
}

void Connection::await_writable() {
  awaits_writable_ = true;
  stream_.wait(asio::socket_base::wait_write, [self = shared_from_this()](std::error_code) {
    self->awaits_writable_ = false;
    if (self->stream_.is_open()) self->advance();
  });
}

// Nothing is read or written until the login's delay has passed.
void Connection::hold() {
  if (std::exchange(is_holding_, true)) return;
  timer_.expires_after(protocol_.login_delay());
  timer_.async_wait([self = shared_from_this()](std::error_code) {
    if (!self->stream_.is_open()) return;
    self->protocol_.end_hold();
    self->set_timer();
    self->advance();
  });
}

void Connection::set_timer() {
  timed_phase_ = protocol_.phase();
  wrote_since_tick_ = false;
  if (timed_phase_ == Phase::opening) {
    timer_.expires_after(handshake_timeout);
  } else if (timed_phase_ == Phase::awaiting_close_ok || timed_phase_ == Phase::over) {
    timer_.expires_after(closing_timeout);
  } else if (protocol_.heartbeat_seconds() > 0) {
    timer_.expires_after(protocol_.heartbeat_seconds() * 500ms);
  } else {
    timer_.cancel();
    return;
  }
  timer_.async_wait([self = shared_from_this(), phase = timed_phase_](std::error_code cancelled) {
    // A wait that has already ended cannot be cancelled.
    if (!cancelled && self->stream_.is_open() && phase == self->timed_phase_) self->tick();
  });
}

void Connection::tick() {
  if (timed_phase_ == Phase::open || timed_phase_ == Phase::leaving_host) {
    beat();
  } else if (timed_phase_ != Phase::opening && wrote_since_tick_) {
    set_timer();
  } else {
    if (timed_phase_ == Phase::opening) {
      log::at(log::Level::warning, "{}: closed, since its handshake took more than {} s",
              protocol_.peer().name(), handshake_timeout.count());
    }
    close();
  }
}

void Connection::beat() {
  // A client that we do not read cannot be blamed for silence, unless we stopped because it does
  // not read either.
  const bool is_hung = protocol_.has_unread_replies() && !wrote_since_tick_;
  const bool is_to_blame = timed_phase_ == Phase::open && (is_reading() || is_hung);
  silent_ticks_ = is_to_blame ? silent_ticks_ + 1 : 0;
  if (silent_ticks_ >= most_silent_ticks) {
    log::at(log::Level::warning, "{}: closed for missed heartbeats; the interval is {} s",
            protocol_.peer().name(), protocol_.heartbeat_seconds());
    close();
    return;
  }
  owes_heartbeat_ = !wrote_since_tick_;
  advance();
  if (stream_.is_open()) set_timer();
}

void Connection::close() {
  log::at(log::Level::debug, "{}: closed", protocol_.peer().name());
  protocol_.lose_socket();
  submit_input();
  stream_.close();
  timer_.cancel();
  loop_.remove(id_);
}

}  // namespace server
