#pragma once

#include <string_view>

namespace server {

// Sends `state`, such as "READY=1", to the socket in NOTIFY_SOCKET, if that is set. This is
// systemd's sd_notify, which is one datagram and so not worth a link to libsystemd.
void tell_service_manager(std::string_view state);

}  // namespace server
