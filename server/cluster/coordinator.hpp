#pragma once

#include "server/cluster/follower.hpp"
#include "server/cluster/leader.hpp"
#include "server/cluster/reception.hpp"
#include "server/cluster/registry.hpp"

namespace server::cluster {

// Asks etcd who leads, a few times a second, and has this node lead, follow or stand for election.
// It has a thread of its own. Any thread may call it.
class Coordinator {
 public:
  // `on_news` is called when the leader may have become able to serve, and on a failure.
  Coordinator(const ClusterSettings& settings, const Credentials& credentials, Member self,
              storage::Replica& replica, Reception& reception, std::function<void()> on_news);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  void start() { worker_.start(); }
  // Tells etcd at once that this node is gone, and ends its links.
  void leave();

  // Null unless this node leads. Whoever writes through it must hold `replica_use`.
  std::shared_ptr<Leader> leader() const;
  std::string obstacle() const;
  Status status() const;
  // Throws what this node cannot go on with: a failure of its disk, or a refusal.
  void check() const;

  std::timed_mutex replica_use;

 private:
  void step();
  // Each returns true if the view is stale, and should be read again at once.
  bool act_on(const View& view);
  bool found(const View& view);
  bool lead(const View& view);
  bool stand(const View& view);
  void act_without_etcd(const EtcdError& failure);

  Presence presence() const;
  void check_fit(const View& view);
  void take_office(const View& view);
  void follow(const std::string& cluster, const std::string& host, std::uint16_t port);
  void stand_down(const std::string& reason);
  bool try_to_take_replica();
  void check_links();
  void set_obstacle(std::string obstacle);
  // True once `since` has been set for that long. It is set by the first call.
  static bool has_lasted(std::optional<Time>& since, Clock::duration time);

  const ClusterSettings& settings_;
  const Credentials& credentials_;
  const Member self_;
  const Terms terms_;
  storage::Replica& replica_;
  Reception& reception_;
  std::function<void()> on_news_;
  Registry registry_;
  const bool brings_data_;  // It has a single node's data.

  std::unique_ptr<Follower> follower_;
  std::shared_ptr<Leader> former_leader_;  // Until the node that used it has stopped.
  bool has_met_etcd_ = false;
  Epoch last_led_ = 0;
  Time may_stand_from_;
  std::optional<Time> majority_since_;
  std::optional<Time> keyless_since_;
  std::optional<Time> twin_since_;
  std::optional<Time> etcd_down_since_;
  Time next_log_at_;
  std::string last_logged_;

  mutable std::mutex mutex_;
  std::shared_ptr<Leader> leader_;
  std::string obstacle_ = "this node has only just started";
  Epoch epoch_ = 0;
  bool reaches_etcd_ = false;
  std::exception_ptr failure_;
  Worker worker_{"cluster", [this] { step(); }};
};

}  // namespace server::cluster
