#include "server/cluster/pipe.hpp"

#include "amqp/frame.hpp"
#include "amqp/methods.hpp"
#include "server/cluster/refusals.hpp"

namespace server::cluster {

Pipe::Pipe(asio::io_context& io, std::span<char> scratch, Stream&& client, Stream&& leader,
           bool is_amqp, std::string first)
    : io_(io),
      scratch_(scratch),
      client_(std::move(client)),
      leader_(std::move(leader)),
      may_add_close_(is_amqp) {
  up_.unsent = std::move(first);
}

void Pipe::start() {
  carry(up_);
  carry(down_);
}

void Pipe::wait(Stream& stream, asio::socket_base::wait_type what, Direction& direction) {
  stream.wait(what,
              [self = shared_from_this(), &direction](std::error_code) { self->carry(direction); });
}

void Pipe::carry(Direction& direction) {
  if (is_over_) return;
  std::string_view bytes = direction.unsent;
  if (bytes.empty()) {
    const auto size = direction.from.read(scratch_);
    if (!size) return on_end(direction.from);
    bytes = {scratch_.data(), *size};
    if (may_add_close_ && &direction == &down_) note_frames(bytes);
  }
  const auto taken = bytes.empty() ? std::optional<std::size_t>{0} : direction.to.write(bytes);
  // The leader's last words are still to be read, and that direction then ends.
  if (!taken) return &direction == &up_ ? void() : cut({});
  direction.unsent = std::string{bytes.substr(*taken)};
  direction.unsent.shrink_to_fit();
  direction.unsent.empty() ? wait(direction.from, asio::socket_base::wait_read, direction)
                           : wait(direction.to, asio::socket_base::wait_write, direction);
}

void Pipe::on_end(Stream& ended) {
  if (&ended == &leader_) {
    return cut(
        "the connection to the cluster's leader has ended; connect again, and publish again "
        "what was not confirmed");
  }
  // The leader answers what it has had, and then closes.
  leader_.end_sending();
  may_add_close_ = false;
}

void Pipe::cut(std::string_view reason) {
  if (std::exchange(is_over_, true)) return;
  link.unlink();
  leader_.close();
  std::string last = std::move(down_.unsent);
  if (may_add_close_ && frame_start_.empty() && left_of_frame_ == 0) last += amqp_farewell(reason);
  say_and_close(io_, std::move(client_), std::move(last));
}

void Pipe::note_frames(std::string_view bytes) {
  // A frame has this many bytes up to a method's id, unless it is shorter in all.
  constexpr std::size_t telling_size = amqp::frame_header_size + sizeof(amqp::MethodId);
  while (!bytes.empty() && may_add_close_) {
    if (left_of_frame_ > 0) {
      const std::size_t passed = std::min(left_of_frame_, bytes.size());
      left_of_frame_ -= passed;
      bytes.remove_prefix(passed);
      continue;
    }
    frame_start_ += bytes.front();
    bytes.remove_prefix(1);
    if (frame_start_.size() < amqp::frame_header_size) continue;
    const auto header = amqp::FrameHeader::at(frame_start_.data());
    const bool may_close = header.type == amqp::FrameType::method && header.channel == 0;
    if (may_close && frame_start_.size() < telling_size) continue;
    const amqp::MethodId id{
        may_close ? amqp::load<std::uint32_t>(&frame_start_[amqp::frame_header_size]) : 0};
    may_add_close_ = id != amqp::ConnectionClose::id && id != amqp::ConnectionCloseOk::id;
    left_of_frame_ = header.frame_size() - frame_start_.size();
    frame_start_.clear();
  }
}

}  // namespace server::cluster
