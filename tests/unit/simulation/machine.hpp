#pragma once

#include <array>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "storage/types.hpp"
#include "tests/unit/simulation/page_cache.hpp"

namespace tests::simulation {

// What the store is doing. A compaction is RocksDB's own idea, and a reclaim is the engine's.
enum class Phase : std::uint8_t { idle, commit, sweep, flush, compaction, reclaim, recovery };
inline constexpr std::array phase_names{"idle",       "commit",  "sweep",   "flush",
                                        "compaction", "reclaim", "recovery"};

enum class Fault : std::uint8_t { kill, power_cut, failed_write, failed_sync };
inline constexpr std::array fault_names{"kill", "power cut", "failed write", "failed sync"};

// How many faults have struck, of each kind and in each phase.
using FaultCounts = std::map<std::pair<Fault, Phase>, std::size_t>;

// The computer under a store. The files are real ones, and it knows what of them is synced.
// Any thread may call operate() and sync(); one thread the rest.
class Machine {
 public:
  enum class Operation : std::uint8_t { write, sync };
  // `fails` says that it must do no more than a failed operation would.
  using Work = std::function<void(CachedDirectory& store, Random& random, bool fails)>;

  Machine(std::uint64_t seed, FaultCounts& counts) : random_(seed), counts_(counts) {}

  // Has a store with these settings run on this machine, which must outlive it.
  void install(storage::Settings& settings);

  // `fault` strikes in `phase`, after `spared` more operations of the kind that it can strike.
  void plan(Fault fault, Phase phase, std::size_t spared);
  void drop_plan();
  // Requires: `fault` is a kill or a power cut.
  void strike_now(Fault fault);
  // True from a kill or a power cut until boot().
  bool is_down() const;
  // True from any fault until boot().
  bool is_struck() const;
  // Makes a call to the engine, then lets RocksDB's threads do all that it has given them.
  void run(Phase phase, const std::function<void()>& call);
  // Leaves the files as the fault would. Requires: the engine is closed.
  void boot();

  // For the file system. False if the operation has failed. Requires: is_in_store(path).
  bool operate(const std::filesystem::path& path, Operation operation, const Work& work);
  // Another directory, whose files are all synced, has taken the store's place.
  void reload_store();
  bool is_in_store(const std::filesystem::path& path) const;

 private:
  struct Plan {
    Fault fault;
    Phase phase;
    std::size_t spared;
  };

  std::optional<Fault> fault_due(Phase phase, Operation operation);
  void strike(Fault fault, Phase phase);
  void finish_call();
  void lose_unsynced();

  mutable std::mutex mutex_;
  Random random_;
  FaultCounts& counts_;
  std::filesystem::path root_;
  CachedDirectory store_;
  std::vector<std::string> witnesses_;  // Each content of SYNCED that the disk may hold.

  std::optional<Plan> plan_;
  Phase phase_ = Phase::idle;
  bool is_struck_ = false;
  bool is_down_ = false;
  bool has_lost_power_ = false;
  bool has_failed_sync_ = false;
  std::size_t log_syncs_ = 0;
  bool holds_background_ = false;
  bool has_background_work_ = false;
  std::condition_variable call_ended_;
};

}  // namespace tests::simulation
