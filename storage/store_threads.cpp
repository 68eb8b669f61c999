#include "storage/store_threads.hpp"

#include <pthread.h>

namespace storage {

using namespace std::chrono_literals;

StoreThreads::StoreThreads(Engine& engine, Listener listener)
    : engine_(engine),
      listener_(std::move(listener)),
      committer_(start("commit", &StoreThreads::run_commits)),
      reader_(start("reader", &StoreThreads::run_reads)),
      reclaimer_(start("reclaim", &StoreThreads::run_reclaims)) {}

StoreThreads::~StoreThreads() {
  commits_.close();
  reads_.close();
  reclaims_.close();
  committer_.join();
  reader_.join();
  engine_.stop_background_work();
  reclaimer_.join();
}

std::thread StoreThreads::start(const char* name, void (StoreThreads::*loop)()) {
  return std::thread{[this, name, loop] {
    pthread_setname_np(pthread_self(), name);
    try {
      (this->*loop)();
    } catch (const std::exception&) {
      listener_.failed(std::current_exception());
    }
  }};
}

std::chrono::steady_clock::duration StoreThreads::busy_for() const {
  const auto now = std::chrono::steady_clock::now();
  return now - std::min(now, busy_since_.load());
}

void StoreThreads::run_commits() {
  std::vector<HostChanges> batches;
  while (commits_.take(batches, engine_.has_sweeping() ? 0ms : commits_.unending)) {
    busy_since_ = std::chrono::steady_clock::now();
    if (!batches.empty()) engine_.commit(batches);
    for (const auto& [host, changes] : batches) listener_.committed(host, changes.id);
    if (engine_.has_sweeping()) engine_.sweep();
    busy_since_ = idle;
  }
}

void StoreThreads::run_reads() {
  std::vector<HostRead> arrived;
  std::vector<HostRead> waiting;
  while (reads_.take(arrived, waiting.empty() ? reads_.unending : 2ms)) {
    waiting.insert(waiting.end(), arrived.begin(), arrived.end());
    std::erase_if(waiting, [this](const HostRead& read) { return try_read(read); });
  }
}

bool StoreThreads::try_read(const HostRead& read) {
  routing::Page page{read.request};
  try {
    page = engine_.read(read.host, read.request);
  } catch (const NoRoom&) {
    // A stream's other readers would wait behind it.
    if (!read.request.is_for_stream()) return false;
    page.lacks_room = true;
  } catch (const StorageError& failure) {
    page.failure = failure.what();
  }
  listener_.loaded(read.host, std::move(page));
  return true;
}

// Deletes free no space until a compaction runs, and an idle database runs none.
void StoreThreads::run_reclaims() {
  std::vector<std::monostate> nothing;
  while (reclaims_.take(nothing, 10s)) engine_.reclaim_space();
}

}  // namespace storage
