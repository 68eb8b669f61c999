#pragma once

#include <chrono>

#include "server/ctl/arguments.hpp"

namespace ctl {

// Where the HTTP API is, and how to log in there.
struct Endpoint {
  std::string url;  // Without the login, and so safe to print.
  bool uses_tls = false;
  std::string host;
  std::uint16_t port = 0;
  std::string prefix;  // The path before /api/.
  std::string user;
  std::string password;
  std::string authorities;
  std::string certificate;
  std::string key;
  std::chrono::duration<double> timeout{60};

  // From the common flags and their variables.
  static Endpoint of(const Arguments& arguments, bool needs_login);
};

}  // namespace ctl
