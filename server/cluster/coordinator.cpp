#include "server/cluster/coordinator.hpp"

#include "server/access/password.hpp"
#include "server/address.hpp"
#include "server/cluster/protocol/election.hpp"
#include "server/log.hpp"
#include "server/text.hpp"

namespace server::cluster {
namespace {

using namespace std::chrono_literals;

// Longer than a lease, so that what a dead node has left in etcd is gone.
constexpr auto time_to_clear = 6s;

[[noreturn]] void refuse(const ClusterSettings& settings, std::string_view cause) {
  throw std::runtime_error(fmt::format("cannot join the cluster '{}': {}", settings.name, cause));
}

}  // namespace

Coordinator::Coordinator(const ClusterSettings& settings, const Credentials& credentials,
                         Member self, storage::Replica& replica, Reception& reception,
                         std::function<void()> on_news)
    : settings_(settings),
      credentials_(credentials),
      self_(std::move(self)),
      terms_{settings.size, secret_check_of(settings)},
      replica_(replica),
      reception_(reception),
      on_news_(std::move(on_news)),
      registry_(settings.etcd, settings.name),
      brings_data_(replica.identity().cluster.empty() && replica.has_data()) {
  if (const auto identity = replica.identity();
      !identity.cluster.empty() && identity.cluster_name != settings.name) {
    refuse(settings,
           fmt::format("this data directory belongs to the cluster '{}'", identity.cluster_name));
  }
}

Coordinator::~Coordinator() { leave(); }

void Coordinator::leave() {
  worker_.stop();
  // First, so that those who see a link end find no leader key.
  try {
    registry_.leave();
  } catch (const EtcdError& failure) {
    log::at(log::Level::debug, "the lease is left to expire: {}", failure.what());
  }
  stand_down("this node is stopping");
  if (former_leader_) former_leader_->await_links();
}

std::shared_ptr<Leader> Coordinator::leader() const {
  const std::lock_guard lock{mutex_};
  return leader_;
}

std::string Coordinator::obstacle() const {
  if (const auto own = leader()) return own->outage().value_or("the leader is taking over");
  const std::lock_guard lock{mutex_};
  return obstacle_;
}

Status Coordinator::status() const {
  std::unique_lock lock{mutex_};
  Status status{settings_.name, settings_.size, epoch_, leader_ != nullptr, reaches_etcd_};
  // Under the lock, since the replica may become a follower's once the leader is gone.
  if (leader_) status.members = leader_->members();
  return status;
}

void Coordinator::check() const {
  const std::lock_guard lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
}

bool Coordinator::has_lasted(std::optional<Time>& since, Clock::duration time) {
  if (!since) since = Clock::now();
  return Clock::now() >= *since + time;
}

void Coordinator::set_obstacle(std::string obstacle) {
  if (obstacle != last_logged_ && Clock::now() >= next_log_at_) {
    next_log_at_ = Clock::now() + 2s;
    log::at(log::Level::info, "waiting: {}", last_logged_ = obstacle);
  }
  const std::lock_guard lock{mutex_};
  obstacle_ = std::move(obstacle);
}

void Coordinator::step() {
  try {
    check_links();
    try {
      if (act_on(registry_.read())) return;
    } catch (const EtcdError& failure) {
      act_without_etcd(failure);
    }
    // A watch would tell sooner, but its events may come with any delay.
    worker_.rest(follower_ && follower_->state().epoch != 0 && !keyless_since_ ? 500ms : 100ms);
  } catch (const std::exception&) {
    stand_down("this node has failed");
    const std::lock_guard lock{mutex_};
    failure_ = std::current_exception();
    worker_.ask_to_stop();
    on_news_();
  }
}

void Coordinator::check_links() {
  if (const auto own = leader(); own && own->failure()) std::rethrow_exception(own->failure());
  if (!follower_) return;
  const Follower::State state = follower_->state();
  if (state.failure) std::rethrow_exception(state.failure);
  if (state.refused_since && Clock::now() > *state.refused_since + time_to_clear)
    refuse(settings_, state.trouble);
}

void Coordinator::act_without_etcd(const EtcdError& failure) {
  if (!has_met_etcd_ && dynamic_cast<const EtcdRefusal*>(&failure) != nullptr)
    refuse(settings_, failure.what());
  // One of its members may fail, and the next then answers.
  if (has_lasted(etcd_down_since_, 1s)) {
    const std::lock_guard lock{mutex_};
    if (std::exchange(reaches_etcd_, false)) {
      log::at(log::Level::warning, "no member can be dropped, added or elected from here: {}",
              failure.what());
    }
  }
  if (const auto own = leader()) {
    if (own->is_closed()) stand_down(own->outage().value_or(""));
    return;
  }
  const storage::Identity identity = replica_.identity();
  const bool names_another =
      identity.leader_host != self_.host || identity.leader_port != self_.port;
  // Once it has told etcd where its log ends, it must not add to that.
  if (!follower_ && !has_met_etcd_ && !identity.cluster.empty() && names_another) {
    follow(identity.cluster, identity.leader_host, identity.leader_port);
  }
  if (!follower_ || follower_->state().epoch == 0) set_obstacle(failure.what());
}

Presence Coordinator::presence() const {
  const storage::Identity identity = replica_.identity();
  return {self_,
          terms_,
          identity.cluster,
          identity.epoch,
          brings_data_ && identity.cluster.empty(),
          std::nullopt,
          settings_.has_definitions};
}

void Coordinator::check_fit(const View& view) {
  if (const auto cause = view.charter ? misfit(*view.charter, presence()) : std::nullopt)
    refuse(settings_, *cause);
  // Only a founder is in sync before it has an entry, and it is so alone.
  if (view.charter && view.charter->in_sync.contains(self_.id) &&
      view.charter->in_sync.size() > 1 && replica_.applied().number == 0) {
    refuse(settings_, "this member's store is gone; empty its data directory and start it again");
  }
  const Presence* const twin = view.find(self_.id);
  if (twin == nullptr || twin->member == self_) return twin_since_.reset();
  if (has_lasted(twin_since_, time_to_clear)) {
    refuse(settings_, fmt::format("this data directory is a copy of that of the running node '{}'",
                                  twin->member.name));
  }
}

bool Coordinator::act_on(const View& view) {
  etcd_down_since_.reset();
  {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(reaches_etcd_, true) && has_met_etcd_)
      log::at(log::Level::info, "etcd answers again");
    if (view.charter) epoch_ = view.charter->epoch;
  }
  has_met_etcd_ = true;
  check_fit(view);
  if (twin_since_) {
    follower_.reset();
    return false;
  }
  if (!view.charter) return found(view);
  majority_since_.reset();
  if (!registry_.register_as(presence(), view)) return true;

  const Charter& charter = *view.charter;
  if (const auto own = leader(); own && own->epoch() == charter.epoch && charter.leader == self_.id)
    return lead(view);
  if (leader()) stand_down("another member has been elected");
  if (registry_.has_leader_key(view)) {
    if (charter.epoch > last_led_) {
      take_office(view);
    } else {
      registry_.resign();
    }
    return true;
  }
  if (const Member* const chosen = charter.find(charter.leader);
      chosen != nullptr && chosen->id != self_.id) {
    follow(charter.id, chosen->host, chosen->port);
  }
  return stand(view);
}

bool Coordinator::found(const View& view) {
  stand_down("etcd has lost its record of the cluster");
  if (!try_to_take_replica()) return false;
  Presence self = presence();
  self.last = replica_.log().last();
  if (!registry_.register_as(self, view)) return true;
  if (registry_.has_leader_key(view)) {
    registry_.resign();
    return true;
  }

  if (view.present.size() < terms_.majority()) majority_since_.reset();
  const Bid bid = bid_to_found(view, self, has_lasted(majority_since_, 3s),
                               to_base64(access::random_bytes(15)));
  if (!bid.charter) {
    set_obstacle(bid.obstacle);
    return false;
  }
  // Or a crash could leave a charter whose only member is nobody.
  replica_.set_identity(replica_.identity());
  return registry_.claim(view, *bid.charter);
}

bool Coordinator::lead(const View& view) {
  const std::shared_ptr<Leader> own = leader();
  const auto amendment = own->amendment(view);
  if (const auto reason = own->reason_to_resign()) {
    stand_down(*reason);
    // So that a member with more of a chance goes first.
    may_stand_from_ = Clock::now() + 2s;
    return true;
  }
  on_news_();
  if (view.leader_lease == 0) return registry_.claim(view, view.charter.value());
  return amendment && registry_.amend(view, *amendment);
}

bool Coordinator::stand(const View& view) {
  const Follower::State link = follower_ ? follower_->state() : Follower::State{};
  const bool has_leader = link.epoch == view.charter.value().epoch;
  if (view.leader_lease != 0) {
    keyless_since_.reset();
    if (!has_leader && !link.trouble.empty())
      set_obstacle("the leader cannot be reached: " + link.trouble);
    return false;
  }
  // A leader that still answers may only have lost its lease to a short outage of etcd.
  if ((!has_lasted(keyless_since_, 2s) && has_leader) || Clock::now() < may_stand_from_)
    return false;
  const Bid bid = bid_to_lead(view, presence());
  if (bid.charter) return registry_.claim(view, *bid.charter);
  set_obstacle(bid.obstacle);
  return false;
}

void Coordinator::take_office(const View& view) {
  const Charter& charter = view.charter.value();
  follower_.reset();
  if (!try_to_take_replica()) return;
  last_led_ = charter.epoch;
  keyless_since_.reset();
  replica_.set_identity(
      {self_.id, charter.id, settings_.name, charter.epoch, self_.host, self_.port});
  auto elected = std::make_shared<Leader>(replica_, view, [this] { worker_.wake(); });
  log::at(log::Level::info, "this node is elected leader, in epoch {}", charter.epoch);
  const std::lock_guard lock{mutex_};
  leader_ = std::move(elected);
}

void Coordinator::follow(const std::string& cluster, const std::string& host, std::uint16_t port) {
  const storage::Identity joining{self_.id, cluster, settings_.name, 0, host, port};
  if (follower_ && follower_->joining() == joining) return;
  follower_.reset();
  if (!try_to_take_replica()) return;
  follower_ = std::make_unique<Follower>(
      replica_, credentials_, self_, joining, [this, host, port](Epoch epoch) {
        if (epoch != 0) {
          log::at(log::Level::info, "this node follows the leader at {}, in epoch {}",
                  with_port(host, port), epoch);
        }
        reception_.forward_to(
            epoch == 0 ? std::nullopt : std::optional{Reception::Destination{host, port, epoch}});
        worker_.wake();
      });
}

void Coordinator::stand_down(const std::string& reason) {
  follower_.reset();
  const std::lock_guard lock{mutex_};
  if (!leader_) return;
  log::at(log::Level::warning, "this node no longer leads: {}", reason);
  leader_->close(obstacle_ = reason);
  former_leader_ = std::exchange(leader_, nullptr);
}

// False while the node of a former leader is still stopping.
bool Coordinator::try_to_take_replica() {
  if (!former_leader_) return true;
  // g++ 12's ThreadSanitizer does not see a lock that waits by the steady clock.
  const std::unique_lock use{replica_use, std::chrono::system_clock::now() + 50ms};
  if (!use) return false;
  former_leader_->await_links();
  former_leader_.reset();
  return true;
}

}  // namespace server::cluster
