#include "server/access/gate.hpp"

#include "server/catalog/lookups.hpp"
#include "server/log.hpp"
#include "server/runtime/host_runner.hpp"
#include "server/runtime/hosts.hpp"

namespace server::access {

using amqp::ReplyCode;
using routing::Quota;

// It says nothing of the password, nor whether the user exists.
constexpr std::string_view remote_guest_advice =
    "user 'guest' can only connect from localhost; use another user, or start the broker with "
    "LEVERET_ALLOW_REMOTE_GUEST=true";

Verdict Gate::log_in(const Credentials& credentials, const Peer& peer) {
  auto user = find_user(credentials.user, peer);
  const bool is_right = password_fits(credentials.password, user ? user->password : PasswordHash{});
  const Throttle::Ruling ruling = [&] {
    const std::lock_guard lock{mutex_};
    return throttle_.judge(peer.address, credentials, is_right, Throttle::Clock::now());
  }();
  if (is_right && !ruling.is_refused) return {std::move(user), ruling.delay};

  if (ruling.is_refused) {
    refuse(peer, "too many logins from this address have failed");
  } else if (is_remote_guest(credentials.user, peer)) {
    refuse(peer, remote_guest_advice);
    return {std::nullopt, ruling.delay, remote_guest_advice};
  } else {
    // An unknown name is not logged, since it may be a password in the wrong field.
    refuse(peer, user ? fmt::format("wrong password for user '{}'", user->name)
                      : "no user has that name");
  }
  return {std::nullopt, ruling.delay};
}

Verdict Gate::log_in_by_certificate(const Peer& peer) {
  if (peer.certified_user.empty())
    return refuse(peer, "EXTERNAL needs a client certificate that names a user");
  if (auto user = find_user(peer.certified_user, peer)) return {std::move(user)};
  return refuse(peer, fmt::format("its certificate names '{:.255}', who is no user here",
                                  peer.certified_user));
}

Verdict Gate::refuse(const Peer& peer, std::string_view why) {
  ++failed_logins_;
  log::at(log::Level::warning, "{}: login refused: {}", peer.name(), why);
  return {};
}

std::optional<User> Gate::find_user(const std::string& name, const Peer& peer) const {
  return is_remote_guest(name, peer) ? std::nullopt : user_named(catalog_, name);
}

amqp::Result<Admission> Gate::admit(const std::string& user, const std::string& virtual_host) {
  Admission admission{hosts_.find(virtual_host)};
  if (!admission.host)
    return amqp::error(ReplyCode::not_allowed, "vhost {} not found", virtual_host);
  amqp::Error refusal = routing::no_access(virtual_host, user);
  if (!catalog_.contains({Kind::permission, virtual_host, user})) return refusal;

  const auto& of_host = admission.host->connections();
  admission.of_host = Quota::try_take(of_host);
  if (!admission.of_host) {
    refusal.detail += fmt::format(": connection limit ({}) is reached", of_host->limit.load());
    return refusal;
  }
  const auto of_user = hosts_.quotas_of(user).connections;
  admission.of_user = Quota::try_take(of_user);
  if (!admission.of_user) {
    return amqp::error(ReplyCode::not_allowed,
                       "connection refused for user '{}': user connection limit ({}) is reached",
                       user, of_user->limit.load());
  }
  return admission;
}

std::string Gate::cluster_name() const { return server::cluster_name(catalog_); }

}  // namespace server::access
