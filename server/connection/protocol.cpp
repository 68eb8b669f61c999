#include "server/connection/protocol.hpp"

#include "amqp/method_codec.hpp"
#include "server/log.hpp"

namespace server {
namespace {

using amqp::FrameType;
using amqp::MethodId;
using amqp::ReplyCode;

// Reading stops while this much is on its way to the host, or this much in replies is unread.
constexpr std::size_t input_window = 512 * routing::kib;
constexpr std::size_t reply_window = 4 * routing::mib;

// Some clients name the same protocol as 0-9.
constexpr std::string_view older_protocol_header{"AMQP\x01\x01\0\x09", 8};

void log_if_fault(const Peer& peer, std::string_view last_words) {
  amqp::ConnectionClose close;
  if (amqp::id_of(last_words) != amqp::ConnectionClose::id) return;
  amqp::decode_method(last_words, close);
  // A login has been logged with its cause, and a shutdown is not the client's doing.
  if (const auto code = static_cast<ReplyCode>(close.reply_code);
      code != ReplyCode::access_refused && code != ReplyCode::connection_forced) {
    log::at(log::Level::warning, "{}: closed with {} {}", peer.name(), close.reply_code,
            close.reply_text);
  }
}

}  // namespace

Protocol::Protocol(routing::ConnectionId id, access::Doorkeeper& doorkeeper, Peer peer,
                   const Headroom& headroom)
    : headroom_(headroom),
      peer_(std::move(peer)),
      handshake_(doorkeeper, peer_),
      parser_(handshake_.agreement().client.user, headroom) {
  input_.connection = id;
  splitter_.set_frame_max(offered_frame_max);
}

void Protocol::receive(std::string_view bytes, Shortage shortage) {
  if (header_.size() < amqp::protocol_header.size()) receive_header(bytes);
  if (is_out_of_step_ || phase_ == Phase::over) return;

  if (phase_ == Phase::open) {
    input_.size += bytes.size();
    input_.commands.reserve(std::min(last_command_count_, bytes.size() / amqp::frame_overhead));
  }
  const bool had_stopped = has_stopped();
  parser_.begin_read(shortage);
  if (auto failure = splitter_.split(bytes, [this](const amqp::Frame& frame) {
        on_frame(frame);
        return !has_stopped();
      })) {
    is_out_of_step_ = true;
    fail({std::move(*failure)});
  }
  if (stop().cause == Shortage::disk || stop().cause == Shortage::memory) announce_stop();
  if (had_stopped && !has_stopped() && std::exchange(has_announced_stop_, false) &&
      phase_ == Phase::open)
    input_.pause = "";
}

void Protocol::announce_stop() {
  if (std::exchange(has_announced_stop_, true)) return;
  const bool is_disk = stop().cause == Shortage::disk || stop().cause == Shortage::body_on_disk;
  input_.pause = is_disk ? "low on disk" : "low on memory";
}

void Protocol::receive_header(std::string_view& bytes) {
  const std::string_view more = bytes.substr(0, amqp::protocol_header.size() - header_.size());
  header_ += more;
  bytes.remove_prefix(more.size());
  if (header_.size() < amqp::protocol_header.size() || phase_ != Phase::opening) return;

  if (header_ == amqp::protocol_header || header_ == older_protocol_header) {
    outbox_.add_method(handshake_.greeting());
    return;
  }
  log::at(log::Level::warning, "{}: closed, since it does not speak AMQP 0-9-1", peer_.name());
  refuses_header_ = true;
  phase_ = Phase::over;
}

void Protocol::on_frame(const amqp::Frame& frame) {
  if (frame.type == FrameType::method && frame.payload.size() < sizeof(MethodId)) {
    fail({{ReplyCode::frame_error, "method frame is too short to name a method"}});
  } else if (phase_ != Phase::open || frame.channel == 0 || frame.type == FrameType::heartbeat) {
    on_other_frame(frame);
  } else if (const auto violation = parser_.parse(frame, input_.commands)) {
    fail(*violation);
  }
}

// Any frame but the traffic of an open connection's channels.
void Protocol::on_other_frame(const amqp::Frame& frame) {
  if (frame.type == FrameType::heartbeat) {
    if (frame.channel != 0 || !frame.payload.empty()) {
      fail({{ReplyCode::unexpected_frame, "a heartbeat must be empty, and on channel 0"}});
    }
  } else if (frame.channel != 0) {
    fail({{ReplyCode::channel_error, "a channel cannot be used before the connection is open"}});
  } else if (frame.type != FrameType::method) {
    fail({{ReplyCode::unexpected_frame, "content cannot be sent on channel 0"}});
  } else {
    on_connection_method(frame.payload);
  }
}

void Protocol::on_connection_method(std::string_view payload) {
  const MethodId id = amqp::id_of(payload);
  if (id == amqp::ConnectionClose::id) {
    client_has_closed_ = true;
    const std::string close_ok = amqp::encode_method(amqp::ConnectionCloseOk{});
    phase_ == Phase::awaiting_close_ok ? say(close_ok) : end(close_ok);
  } else if (phase_ == Phase::opening) {
    continue_handshake(payload);
  } else if (phase_ != Phase::open) {
    if (phase_ == Phase::awaiting_close_ok && id == amqp::ConnectionCloseOk::id)
      phase_ = Phase::over;
  } else if (id == amqp::ConnectionUpdateSecret::id) {
    // It renews a token. A password does not run out, so there is nothing to renew.
    outbox_.add_method(amqp::encode_method(amqp::ConnectionUpdateSecretOk{}));
  } else {
    fail({{ReplyCode::channel_error, "unexpected method in connection state running"}, id});
  }
}

void Protocol::continue_handshake(std::string_view payload) {
  auto answer = handshake_.answer(payload);
  if (!answer) {
    if (answer.error().code != ReplyCode::access_refused) {
      fail({answer.error(), amqp::id_of(payload)});
    } else if (handshake_.agreement().takes_login_refusal) {
      fail({answer.error()});
    } else {
      phase_ = Phase::over;  // Other clients take a closed socket for a refused login.
    }
    return;
  }
  if (!answer->empty()) outbox_.add_method(std::move(*answer));
  const Agreement& agreement = handshake_.agreement();
  splitter_.set_frame_max(agreement.frame_max);
  if (!handshake_.is_done()) return;
  phase_ = Phase::open;
  input_.opening = agreement.client;
  log::at(log::Level::debug, "{}: opened by user '{}'", peer_.name(), agreement.client.user);
}

void Protocol::fail(const Violation& violation) {
  if (header_.size() < amqp::protocol_header.size()) phase_ = Phase::over;
  if (phase_ == Phase::opening || phase_ == Phase::open) {
    end(amqp::encode_close<amqp::ConnectionClose>(violation.error, violation.cause));
  }
}

void Protocol::give_up_input(const amqp::Error& reason) {
  is_out_of_step_ = true;
  splitter_.discard_all();
  fail({reason});
}

void Protocol::abort(const amqp::Error& reason) {
  if (phase_ == Phase::open || phase_ == Phase::leaving_host) {
    say(amqp::encode_close<amqp::ConnectionClose>(reason, MethodId::none));
  } else {
    fail({reason});
  }
}

void Protocol::end(std::string last_words) {
  parser_.discard_all();
  if (phase_ == Phase::opening) {
    say(std::move(last_words));
  } else if (phase_ == Phase::open) {
    phase_ = Phase::leaving_host;
    input_.farewell = std::move(last_words);
  }
}

void Protocol::say(std::string last_words) {
  parser_.discard_all();
  const bool is_close = amqp::id_of(last_words) == amqp::ConnectionClose::id;
  log_if_fault(peer_, last_words);
  outbox_.add_method(std::move(last_words));
  // The two closes have crossed.
  if (is_close && client_has_closed_) {
    outbox_.add_method(amqp::encode_method(amqp::ConnectionCloseOk{}));
  }
  phase_ =
      is_close && !client_has_closed_ && !is_out_of_step_ ? Phase::awaiting_close_ok : Phase::over;
}

void Protocol::lose_socket() {
  handshake_.give_back_tickets();
  if (phase_ == Phase::open) input_.farewell = "";
  phase_ = Phase::over;
}

void Protocol::receive(routing::Output&& output) {
  input_in_flight_ -= output.input_taken;
  throttled_ = output.throttled;
  std::optional<std::string> farewell = std::move(output.farewell);
  outbox_.add(std::move(output));
  if (!farewell) return;
  // Before the client hears of the end, so that it can connect again at once.
  handshake_.give_back_tickets();
  say(std::move(*farewell));
}

std::optional<routing::Input> Protocol::take_input() {
  if (phase_ == Phase::open) input_.written = outbox_.take_finished_weight();
  if (input_.commands.empty() && input_.written == 0 && !input_.opening && !input_.pause &&
      !input_.farewell) {
    return std::nullopt;
  }
  return hand_over_input();
}

std::optional<routing::Input> Protocol::take_traffic() {
  if (phase_ != Phase::open || input_.size + input_.octets_sent == 0) return std::nullopt;
  return hand_over_input();
}

routing::Input Protocol::hand_over_input() {
  input_in_flight_ += input_.size;
  if (!input_.commands.empty()) last_command_count_ = input_.commands.size();
  return std::exchange(input_, {.connection = input_.connection});
}

void Protocol::fill(WriteBuffer& out, std::size_t limit) {
  if (std::exchange(refuses_header_, false)) out.frames().bytes(amqp::protocol_header);
  const std::size_t frame_max = std::max<std::size_t>(limit, amqp::smallest_frame_max);
  outbox_.fill(out, limit,
               static_cast<std::uint32_t>(
                   std::min<std::size_t>(frame_max, handshake_.agreement().frame_max)));
}

bool Protocol::wants_input() const {
  // A connection that is closing reads on, and keeps nothing but the close.
  return phase_ != Phase::open || (!throttled_ && !has_stopped() &&
                                   input_in_flight_ < input_window && !has_unread_replies());
}

bool Protocol::has_unread_replies() const {
  const std::size_t unread = outbox_.reply_bytes();
  return unread >= reply_window ||
         (unread >= reply_window / routing::window_shrinkage && headroom_.buffers_are_short());
}

}  // namespace server
