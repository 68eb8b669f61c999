#include "server/service_manager.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "server/log.hpp"

namespace server {
namespace {

// 0, or the error's number.
int send_datagram(std::string_view path, std::string_view text) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return ENAMETOOLONG;
  path.copy(address.sun_path, path.size());
  if (path.starts_with('@')) address.sun_path[0] = '\0';  // An abstract name.

  const int socket = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return errno;
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  const bool is_sent = ::sendto(socket, text.data(), text.size(), 0,
                                reinterpret_cast<const sockaddr*>(&address), length) >= 0;
  const int failure = is_sent ? 0 : errno;
  ::close(socket);
  return failure;
}

}  // namespace

void tell_service_manager(std::string_view state) {
  const char* const path = std::getenv("NOTIFY_SOCKET");
  if (path == nullptr || *path == '\0') return;
  if (const int failure = send_datagram(path, state)) {
    log::at(log::Level::warning, "cannot tell the service manager at NOTIFY_SOCKET {}: {}", path,
            std::generic_category().message(failure));
  }
}

}  // namespace server
