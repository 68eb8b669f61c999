#pragma once

#include "server/cluster/handshake.hpp"
#include "server/cluster/link.hpp"
#include "server/cluster/worker.hpp"
#include "storage/replica/replica.hpp"

namespace server::cluster {

// Keeps the replica up with one leader, on a thread of its own, and connects again whenever the
// link ends. Any thread may call it.
class Follower {
 public:
  struct State {
    Epoch epoch = 0;      // Of the leader, while the link is up.
    std::string trouble;  // Why it is not.
    std::optional<Time> refused_since;
    std::exception_ptr failure;  // Of the disk.
  };

  // `joining` has the leader's address. `on_change` is told when the link goes up or down.
  Follower(storage::Replica& replica, const Credentials& credentials, Member self,
           storage::Identity joining, std::function<void(Epoch)> on_change);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower();

  const storage::Identity& joining() const { return joining_; }
  State state() const;

 private:
  void attempt();
  Stream connect();
  void follow(Link& link);
  std::uint64_t disk_free();
  void set_state(State state);

  storage::Replica& replica_;
  const Credentials& credentials_;
  const Member self_;
  const storage::Identity joining_;
  std::function<void(Epoch)> on_change_;
  asio::io_context io_;
  Bell bell_;
  std::uint64_t disk_free_ = 0;
  Time next_look_at_disk_;

  mutable std::mutex mutex_;
  State state_;
  Worker worker_{"follow", [this] { attempt(); }};
};

}  // namespace server::cluster
