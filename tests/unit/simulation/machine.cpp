#include "tests/unit/simulation/machine.hpp"

#include <pthread.h>
#include <rocksdb/env.h>
#include <unistd.h>

#include <fstream>
#include <future>
#include <sstream>
#include <thread>

#include "tests/unit/expect.hpp"
#include "tests/unit/simulation/faulty_file_system.hpp"

namespace tests::simulation {
namespace {

namespace fs = std::filesystem;

constexpr const char* witness_name = "SYNCED";

std::optional<Phase> phase_of_this_thread() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  const std::string_view text{name.data()};
  if (!text.starts_with("rocksdb:")) return std::nullopt;
  return text.starts_with("rocksdb:high") ? Phase::flush : Phase::compaction;
}

bool main_thread_sleeps() {
  std::string status;
  std::getline(std::ifstream{"/proc/self/stat"}, status);
  return status.find(") R ") == std::string::npos;
}

// Each pool has one thread, so a job of ours runs after all that came before it.
void wait_for_pool(rocksdb::Env::Priority pool) {
  auto done = std::make_unique<std::promise<void>>();
  const std::future<void> ran = done->get_future();
  rocksdb::Env::Default()->Schedule(
      [](void* promise) {
        std::unique_ptr<std::promise<void>> {
          static_cast<std::promise<void>*>(promise)
        } -> set_value();
      },
      done.release(), pool);
  ran.wait();
}

void write_file(const fs::path& path, const std::string& content) {
  expect(static_cast<bool>(std::ofstream{path} << content << std::flush), "cannot write {}",
         path.string());
}

}  // namespace

void Machine::install(storage::Settings& settings) {
  root_ = settings.directory;
  settings.file_system = make_faulty_file_system(*this);
  witnesses_ = {""};
}

bool Machine::is_in_store(const fs::path& path) const {
  return path.native().starts_with(root_.native() + "/store");
}

void Machine::reload_store() {
  const std::lock_guard lock{mutex_};
  store_ = {};
  for (const auto& entry : fs::directory_iterator{root_ / "store"}) {
    std::ostringstream content;
    content << std::ifstream{entry.path()}.rdbuf();
    const FileRef file = store_.create(entry.path().filename());
    file->write(0, content.view());
    file->sync();
  }
  store_.sync();
}

void Machine::plan(Fault fault, Phase phase, std::size_t spared) {
  const std::lock_guard lock{mutex_};
  plan_ = {fault, phase, spared};
}

void Machine::drop_plan() {
  const std::lock_guard lock{mutex_};
  plan_.reset();
}

bool Machine::is_down() const {
  const std::lock_guard lock{mutex_};
  return is_down_;
}

bool Machine::is_struck() const {
  const std::lock_guard lock{mutex_};
  return is_struck_;
}

void Machine::strike_now(Fault fault) {
  const std::lock_guard lock{mutex_};
  strike(fault, Phase::idle);
}

void Machine::strike(Fault fault, Phase phase) {
  ++counts_[{fault, phase}];
  plan_.reset();
  is_struck_ = true;
  is_down_ = is_down_ || fault == Fault::kill || fault == Fault::power_cut;
  has_lost_power_ = has_lost_power_ || fault == Fault::power_cut;
  has_failed_sync_ = has_failed_sync_ || fault == Fault::failed_sync;
}

std::optional<Fault> Machine::fault_due(Phase phase, Operation operation) {
  if (!plan_ || plan_->phase != phase) return std::nullopt;
  const Fault fault = plan_->fault;
  const Fault other = operation == Operation::sync ? Fault::failed_write : Fault::failed_sync;
  if (fault == other || plan_->spared-- > 0) return std::nullopt;
  strike(fault, phase);
  return fault;
}

bool Machine::operate(const fs::path& path, Operation operation, const Work& work) {
  std::unique_lock lock{mutex_};
  const std::optional<Phase> background = phase_of_this_thread();
  // So that a seed's operations keep their order, it waits until the call has ended or needs it.
  while (background && holds_background_) {
    lock.unlock();
    const bool is_needed = main_thread_sleeps();
    lock.lock();
    if (is_needed) break;
    call_ended_.wait_for(lock, std::chrono::milliseconds{1}, [this] { return !holds_background_; });
  }
  if (is_down_) return false;
  const auto fault =
      fault_due(phase_ == Phase::reclaim ? phase_ : background.value_or(phase_), operation);
  if (is_down_) return false;

  const std::size_t files_before = store_.entries().size();
  work(store_, random_, fault.has_value());
  // A new file may be the log that follows a full write buffer.
  has_background_work_ =
      has_background_work_ || background || store_.entries().size() > files_before;
  if (operation == Operation::sync && !fault && path.extension() == ".log") ++log_syncs_;
  return !fault;
}

void Machine::run(Phase phase, const std::function<void()>& call) {
  std::unique_lock lock{mutex_};
  phase_ = phase;
  holds_background_ = true;
  const bool must_not_commit = has_failed_sync_;
  const std::size_t log_syncs_before = log_syncs_;
  lock.unlock();
  try {
    call();
  } catch (...) {
    finish_call();
    throw;
  }
  lock.lock();
  expect(!must_not_commit || log_syncs_ == log_syncs_before, "a commit follows a failed sync");
  // RocksDB opens without the files that only describe it to people.
  if (phase == Phase::recovery) has_failed_sync_ = false;
  lock.unlock();
  finish_call();
}

void Machine::finish_call() {
  std::unique_lock lock{mutex_};
  holds_background_ = false;
  call_ended_.notify_all();
  while (std::exchange(has_background_work_, false)) {
    lock.unlock();
    wait_for_pool(rocksdb::Env::HIGH);
    wait_for_pool(rocksdb::Env::LOW);
    lock.lock();
  }
  phase_ = Phase::idle;
  std::ostringstream witness;
  witness << std::ifstream{root_ / witness_name}.rdbuf();
  if (witness.view() != witnesses_.back()) witnesses_.push_back(witness.str());
}

void Machine::boot() {
  const std::lock_guard lock{mutex_};
  if (has_lost_power_) lose_unsynced();
  is_struck_ = is_down_ = has_lost_power_ = has_failed_sync_ = false;
}

void Machine::lose_unsynced() {
  if (fs::is_empty(root_)) return;  // Nothing has started on it yet.
  const CachedDirectory::Entries before = store_.entries();
  store_.lose_power(random_);
  for (const auto& [name, file] : before) {
    if (!store_.entries().contains(name)) fs::remove(root_ / "store" / name);
  }
  for (const auto& [name, file] : store_.entries()) {
    const auto earlier = before.find(name);
    if (file->lose_power(random_) || earlier == before.end() || earlier->second != file) {
      write_file(root_ / "store" / name, file->content());
    }
  }
  // The latest is the one most likely to say too much.
  witnesses_ = {random_.percent(50) ? witnesses_.back() : *random_.place_in(witnesses_)};
  write_file(root_ / witness_name, witnesses_.back());
}

}  // namespace tests::simulation

// RocksDB's threads sleep for a second after each failure, which would be most of a test's time.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's is reserved.
extern "C" int usleep(useconds_t time) {
  if (!tests::simulation::phase_of_this_thread()) {
    std::this_thread::sleep_for(std::chrono::microseconds{time});
  }
  return 0;
}
