#include "server/cluster/membership.hpp"

#include "server/access/password.hpp"
#include "server/cluster/coordinator.hpp"
#include "server/cluster/json_forms.hpp"
#include "server/identity.hpp"
#include "server/text.hpp"

namespace server::cluster {
namespace {

std::uint16_t cluster_port_in(const Ports& ports) {
  return std::ranges::find(ports.all(), Ports::Service::cluster, &Ports::Port::service)
      ->socket.port();
}

std::string new_member_id() {
  const std::string bytes = access::random_bytes(2 * sizeof(std::uint64_t));
  amqp::Reader in{bytes};
  return fmt::format("{:016x}{:016x}", in.u64(), in.u64());
}

class LeaderTenure final : public Tenure {
 public:
  LeaderTenure(std::shared_ptr<Leader> leader, std::unique_lock<std::timed_mutex> use,
               storage::Vault& vault, const Coordinator& coordinator, Reception& reception)
      : use_(std::move(use)),
        leader_(std::move(leader)),
        vault_(vault),
        coordinator_(coordinator),
        reception_(reception) {
    vault_.database().divert_writes([this](storage::Batch& batch) { leader_->write(batch); });
  }
  ~LeaderTenure() override { vault_.database().divert_writes({}); }

  storage::Vault& vault() override { return vault_; }
  std::optional<std::string> outage() const override { return leader_->outage(); }
  Status status() const override { return coordinator_.status(); }
  std::uint64_t least_free_elsewhere() const override {
    std::uint64_t least = UINT64_MAX;
    for (const MemberStatus& member : leader_->members()) {
      if (member.is_in_sync && !member.leads)
        least = std::min(least, member.disk_free.value_or(least));
    }
    return least;
  }
  void open_doors(Adopt adopt) override { reception_.serve_with(std::move(adopt)); }
  void close_doors() override { reception_.serve_with({}); }

 private:
  std::unique_lock<std::timed_mutex> use_;
  std::shared_ptr<Leader> leader_;
  storage::Vault& vault_;
  const Coordinator& coordinator_;
  Reception& reception_;
};

}  // namespace

class Membership::Parts {
 public:
  Parts(const ClusterSettings& settings, const storage::Settings& store, Ports& ports,
        std::function<void()> on_news)
      : replica(store, new_member_id()),
        credentials{settings.secret, settings.uses_tls ? ports.tls() : nullptr},
        self{replica.identity().member, node_name(), settings.advertised_host,
             cluster_port_in(ports)},
        reception(
            ports, credentials, self,
            {std::bind_front(&Parts::judge_follower, this),
             [this] { return coordinator.obstacle(); }, [this] { return coordinator.status(); }}),
        coordinator(settings, credentials, self, replica, reception, std::move(on_news)) {
    reception.start();
    coordinator.start();
    reclaimer_.start();
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    coordinator.leave();
    reception.stop();
    reclaimer_.ask_to_stop();
    replica.stop_background_work();
    reclaimer_.stop();
  }

  void check() const {
    coordinator.check();
    const std::lock_guard lock{mutex_};
    if (failure_) std::rethrow_exception(failure_);
  }

  storage::Replica replica;
  const Credentials credentials;
  const Member self;
  Reception reception;
  Coordinator coordinator;

 private:
  Verdict judge_follower(const Json& request) {
    const std::weak_ptr<Leader> leader = coordinator.leader();
    if (leader.expired()) return {fmt::format("{} does not lead", self.name)};
    if (request.at("cluster") != replica.identity().cluster) return {"it leads another cluster"};
    return {{}, [leader, member = request.at("member").get<Member>()](Stream&& stream) {
              if (const auto still = leader.lock()) still->add_follower(member, std::move(stream));
            }};
  }

  void reclaim() {
    reclaimer_.rest(std::chrono::seconds{10});
    try {
      if (!reclaimer_.is_stopping()) replica.reclaim_space();
    } catch (const storage::StorageError&) {
      const std::lock_guard lock{mutex_};
      failure_ = std::current_exception();
    }
  }

  mutable std::mutex mutex_;
  std::exception_ptr failure_;
  Worker reclaimer_{"reclaim", [this] { reclaim(); }};
};

Membership::Membership(const Settings& settings, const storage::Settings& store, Ports& ports,
                       std::function<void()> on_news)
    : parts_(std::make_unique<Parts>(settings.cluster, store, ports, std::move(on_news))) {}

Membership::~Membership() = default;

std::unique_ptr<Tenure> Membership::take_tenure() {
  parts_->check();
  std::unique_lock use{parts_->coordinator.replica_use};
  std::shared_ptr<Leader> leader = parts_->coordinator.leader();
  if (!leader || !leader->catch_up()) return nullptr;
  return std::make_unique<LeaderTenure>(std::move(leader), std::move(use), parts_->replica.vault(),
                                        parts_->coordinator, parts_->reception);
}

void Membership::leave() { parts_->coordinator.leave(); }

void Membership::flush() {
  parts_->check();
  parts_->replica.flush();
}

}  // namespace server::cluster
