#pragma once

#include "server/settings.hpp"

namespace server {

// Runs the broker until SIGTERM or SIGINT. Returns the exit code.
int serve(const Settings& settings);

}  // namespace server
