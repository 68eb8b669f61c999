#include "server/management/tokens.hpp"

#include "server/text.hpp"

namespace server::management {
namespace {

constexpr std::chrono::hours lifetime{8};
constexpr std::size_t most_per_user = 100;

}  // namespace

std::string Tokens::issue(const access::User& user, Clock::time_point now) {
  std::string token = to_base64(access::random_bytes(24));
  const std::lock_guard lock{mutex_};
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.expires_at <= now; });

  std::size_t held = 0;
  auto oldest = entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.holder.name != user.name) continue;
    if (held++ == 0 || entry->second.expires_at < oldest->second.expires_at) oldest = entry;
  }
  if (held >= most_per_user) entries_.erase(oldest);
  entries_[access::sha256(token)] = {{user.name, user.password.hash}, now + lifetime};
  return token;
}

std::optional<Tokens::Holder> Tokens::holder_of(std::string_view token, Clock::time_point now) {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(access::sha256(token));
  if (found == entries_.end() || found->second.expires_at <= now) return std::nullopt;
  return found->second.holder;
}

void Tokens::revoke(std::string_view token) {
  const std::lock_guard lock{mutex_};
  entries_.erase(access::sha256(token));
}

}  // namespace server::management
