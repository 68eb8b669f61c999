#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "server/access/user.hpp"

namespace server::management {

// The console's logins. A browser keeps a token rather than the password, and never sends it by
// itself, as it would a cookie. Any thread may call it.
class Tokens {
 public:
  using Clock = std::chrono::steady_clock;
  struct Holder {
    std::string name;
    std::string password_hash;  // A new password ends the session.
  };

  std::string issue(const access::User& user, Clock::time_point now = Clock::now());
  std::optional<Holder> holder_of(std::string_view token, Clock::time_point now = Clock::now());
  void revoke(std::string_view token);

 private:
  struct Entry {
    Holder holder;
    Clock::time_point expires_at;
  };

  std::mutex mutex_;
  // By digest, so that the time of a look-up tells nothing of a token.
  std::map<std::string, Entry> entries_;
};

}  // namespace server::management
