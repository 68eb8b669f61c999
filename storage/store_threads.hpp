#pragma once

#include <functional>
#include <thread>
#include <variant>

#include "storage/engine.hpp"
#include "storage/mailbox.hpp"

namespace storage {

// Runs an Engine on threads of its own, so that no event loop waits for the disk: one commits,
// one reads backlogs, and one gives back space. Any thread may call it.
class StoreThreads {
 public:
  // Called on the store's threads.
  struct Listener {
    std::function<void(HostId, routing::CommitId)> committed;
    std::function<void(HostId, routing::Page&&)> loaded;
    // The thread that failed does nothing more, so nothing further is confirmed. A failed read
    // is not reported here, but in its page.
    std::function<void(const std::exception_ptr&)> failed;
  };

  StoreThreads(Engine& engine, Listener listener);
  StoreThreads(const StoreThreads&) = delete;
  StoreThreads& operator=(const StoreThreads&) = delete;
  // Commits what it has been given first.
  ~StoreThreads();

  void commit(HostId host, routing::Changes&& changes) { commits_.put({host, std::move(changes)}); }
  // How long the write under way has taken so far.
  std::chrono::steady_clock::duration busy_for() const;
  void read(HostId host, const routing::Read& request) { reads_.put({host, request}); }

 private:
  static constexpr auto idle = std::chrono::steady_clock::time_point::max();

  struct HostRead {
    HostId host;
    routing::Read request;
  };

  std::thread start(const char* name, void (StoreThreads::*loop)());
  void run_commits();
  void run_reads();
  bool try_read(const HostRead& read);
  void run_reclaims();

  Engine& engine_;
  Listener listener_;
  Mailbox<HostChanges> commits_;
  Mailbox<HostRead> reads_;
  Mailbox<std::monostate> reclaims_;  // Only ever closed.
  std::atomic<std::chrono::steady_clock::time_point> busy_since_{idle};
  std::thread committer_;
  std::thread reader_;
  std::thread reclaimer_;
};

}  // namespace storage
