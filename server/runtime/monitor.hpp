#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "routing/core/trend.hpp"
#include "server/connection/headroom.hpp"
#include "server/runtime/machine.hpp"
#include "server/settings.hpp"
#include "storage/ballast.hpp"

namespace server {

class EventLoops;
class Hosts;

// A reason why the broker cannot take a message now.
struct Alarm {
  std::string resource;
  std::string reason;
};

// Watches what no event announces: the free disk space, the memory in use, clients that sit on
// memory, and a store that has stalled.
class Monitor {
 public:
  // `free_elsewhere` gives the least free space on the other disks that each write goes to.
  Monitor(const Settings& settings, const EventLoops& loops, Hosts& hosts,
          storage::Ballast& ballast, Headroom& headroom,
          std::function<std::uint64_t()> free_elsewhere);

  // Does the periodic work, and returns how soon it should be called again. For one thread.
  std::chrono::milliseconds tick();

  // Any thread may call these.
  std::vector<Alarm> alarms() const;
  bool is_low_on_disk() const { return headroom_.allowances->disk_is_low; }
  bool is_low_on_memory() const { return headroom_.allowances->memory_is_low; }
  std::uint64_t disk_free_limit() const { return disk_free_limit_; }
  std::uint64_t disk_free() const { return disk_free_; }
  std::chrono::milliseconds uptime() const;
  // Changes per second.
  struct Trends {
    double resident_bytes = 0;
    double open_files = 0;
    double disk_free = 0;
  };
  Trends trends(const ProcessUsage& usage) const;

 private:
  using Clock = std::chrono::steady_clock;

  // Each returns how soon it should look again.
  std::chrono::milliseconds check_disk();
  void grant_disk_to_moves(std::uint64_t room);
  std::chrono::milliseconds check_memory();

  const Settings& settings_;
  const EventLoops& loops_;
  Hosts& hosts_;
  storage::Ballast& ballast_;
  Headroom& headroom_;
  std::function<std::uint64_t()> free_elsewhere_;
  const std::uint64_t disk_free_limit_;
  MemoryGauge gauge_;
  const Clock::time_point started_at_ = Clock::now();
  Clock::time_point next_second_;
  std::atomic<std::uint64_t> disk_free_{UINT64_MAX};
  mutable std::mutex trends_mutex_;
  mutable std::array<routing::Trend, 3> trends_;
};

}  // namespace server
