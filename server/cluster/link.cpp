#include "server/cluster/link.hpp"

#include <poll.h>
#include <sys/eventfd.h>

namespace server::cluster {
namespace {

constexpr std::size_t least_room = 256 * routing::kib;
constexpr std::size_t kept_capacity = 8 * routing::mib;

}  // namespace

Bell::Bell() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
}

Bell::~Bell() { ::close(descriptor_); }

void Bell::ring() const { ::eventfd_write(descriptor_, 1); }

Link::Link(Stream&& stream, const Bell& bell) : stream_(std::move(stream)), bell_(bell) {
  stream_.move_to(unused_);
}

bool Link::send() {
  if (out_.empty()) return true;
  const auto taken = stream_.write(out_.view().substr(sent_));
  if (!taken) throw LinkError("the connection has ended");
  sent_ += *taken;
  if (sent_ < out_.size()) return false;
  sent_ = 0;
  out_.capacity() > kept_capacity ? void(out_ = {}) : out_.clear();
  return true;
}

bool Link::wait(std::chrono::milliseconds longest) {
  const auto wanted = static_cast<short>(out_.empty() ? POLLIN : POLLIN | POLLOUT);
  std::array<pollfd, 2> watched{
      {{stream_.descriptor(), wanted, 0}, {bell_.descriptor_, POLLIN, 0}}};
  ::poll(watched.data(), watched.size(), static_cast<int>(longest.count()));
  if (eventfd_t rings = 0; watched[1].revents != 0) ::eventfd_read(bell_.descriptor_, &rings);
  return (watched[0].revents & ~POLLOUT) != 0 && receive();
}

bool Link::receive() {
  const std::size_t kept = unread_.size();
  if (kept == 0 && in_.size() > kept_capacity) in_ = std::vector<char>{};
  if (kept > 0 && unread_.data() != in_.data()) std::memmove(in_.data(), unread_.data(), kept);
  if (in_.size() < kept + least_room) in_.resize(kept + kept / 2 + 2 * least_room);
  const auto size = stream_.read(std::span{in_}.subspan(kept));
  unread_ = {in_.data(), kept + size.value_or(0)};
  if (!size) throw LinkError("the connection has ended");
  return *size > 0;
}

}  // namespace server::cluster
