#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "routing/management/import.hpp"
#include "routing/reports.hpp"
#include "routing/settings.hpp"
#include "server/runtime/budgets.hpp"
#include "server/runtime/memory_pool.hpp"
#include "server/settings.hpp"
#include "storage/store_threads.hpp"

namespace server {

class EventLoops;
class HostRunner;

// The node's virtual hosts, and the store and the memory that they share. Any thread may call it,
// but a loop's thread only what does not wait: find(), all() and quotas_of().
class Hosts {
 public:
  // If the store fails, every host halts, what waits for the disk throws, and `on_failure` is
  // called on a thread of the store.
  Hosts(const EventLoops& loops, storage::Engine& engine, const Settings& settings,
        const Budgets& budgets, std::function<void()> on_failure);
  Hosts(const Hosts&) = delete;
  Hosts& operator=(const Hosts&) = delete;
  // Sends all clients away, and waits until all is committed; or until the store fails, which
  // leaves the clients to the caller. The loops must still be running.
  void stop();
  std::exception_ptr failure() const;
  // As if the store had failed.
  void halt(const std::exception_ptr& failure);

  // Recovers a host and starts it. Until it is listed, find() and all() do not give it.
  std::shared_ptr<HostRunner> open(const std::string& name, storage::HostId id,
                                   routing::Rules rules,
                                   std::vector<routing::Definition> unfinished_import = {});
  void list(const std::shared_ptr<HostRunner>& host);
  // Requires: it has no clients, and nothing to commit.
  void close(const std::shared_ptr<HostRunner>& host);

  std::shared_ptr<HostRunner> find(const std::string& name) const;
  // In order of name.
  std::vector<std::shared_ptr<HostRunner>> all() const;
  // The sum over all hosts. It includes the counts of deleted ones, so that none goes back.
  routing::HostReport report() const;

  // Waits for the sync. One call at a time.
  void commit_records(std::vector<routing::Change> changes);
  const storage::StoreThreads& store() const { return *store_; }

  routing::UserQuotas quotas_of(const std::string& user);
  void forget_quotas_if_unused(const std::string& user);

  // Has idle hosts give back the memory that others have claimed.
  void rebalance_memory() const;

 private:
  std::shared_ptr<HostRunner> with_id(storage::HostId id) const;
  std::vector<std::shared_ptr<HostRunner>> all_open() const;
  void on_committed(storage::HostId host, routing::CommitId id);

  const EventLoops& loops_;
  storage::Engine& engine_;
  const Settings& settings_;
  const Budgets& budgets_;
  std::function<void()> on_failure_;
  MemoryPool message_memory_;
  MemoryPool write_memory_;

  mutable std::mutex mutex_;
  std::map<storage::HostId, std::shared_ptr<HostRunner>> open_;
  std::map<std::string, std::shared_ptr<HostRunner>> listed_;
  std::map<std::string, routing::UserQuotas> quotas_;
  routing::HostReport of_closed_;
  std::exception_ptr failure_;
  bool records_are_pending_ = false;
  std::condition_variable records_committed_;

  std::unique_ptr<storage::StoreThreads> store_;  // Last, since its threads call back.
};

}  // namespace server
