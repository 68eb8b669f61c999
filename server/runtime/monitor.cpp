#include "server/runtime/monitor.hpp"

#include "server/runtime/event_loop.hpp"
#include "server/runtime/hosts.hpp"

namespace server {
namespace {

using namespace std::chrono_literals;
using routing::mib;

constexpr auto stalled_after = 10s;

// How soon publishers could use up that much.
std::chrono::milliseconds time_to_fill(std::uint64_t room) {
  constexpr std::uint64_t bytes_per_millisecond = 2 * mib;
  return std::clamp<std::uint64_t>(room / bytes_per_millisecond, 2, 1000) * 1ms;
}

}  // namespace

Monitor::Monitor(const Settings& settings, const EventLoops& loops, Hosts& hosts,
                 storage::Ballast& ballast, Headroom& headroom,
                 std::function<std::uint64_t()> free_elsewhere)
    : settings_(settings),
      loops_(loops),
      hosts_(hosts),
      ballast_(ballast),
      headroom_(headroom),
      free_elsewhere_(std::move(free_elsewhere)),
      // Publishers must stop before the ballast is needed.
      disk_free_limit_(std::max(settings.disk_free_limit, 2 * ballast.size())) {}

std::chrono::milliseconds Monitor::tick() {
  const auto wait = std::min(check_disk(), check_memory());
  if (const auto now = Clock::now(); now >= next_second_) {
    next_second_ = now + 950ms;
    hosts_.rebalance_memory();
    routing::Allowances& allowances = *headroom_.allowances;
    const Round round{
        allowances.bodies.take_refusal() || is_low_on_memory(),
        allowances.frames.take_refusal() || allowances.buffers.is_exceeded() || is_low_on_memory()};
    for (const auto& loop : loops_) loop->post([&own = *loop, round] { own.make_round(round); });
  }
  return wait;
}

std::chrono::milliseconds Monitor::check_disk() {
  const std::uint64_t free = std::min(
      free_elsewhere_(), ballast_.review(storage::free_space_at(settings_.data_directory)));
  const bool is_low = free < disk_free_limit_;
  disk_free_ = free;
  headroom_.disk_room = free - std::min(free, ballast_.size());
  grant_disk_to_moves(headroom_.disk_room);
  if (headroom_.allowances->disk_is_low.exchange(is_low) != is_low) {
    log::at(log::Level::warning,
            "publishers are {}: {} bytes of disk are free, and the limit is {}",
            is_low ? "blocked" : "no longer blocked", free, disk_free_limit_);
  }
  return is_low ? 100ms : time_to_fill(free - disk_free_limit_);
}

// They go on under the alarm, since a dead letter that waits holds up the consumers of its queue.
void Monitor::grant_disk_to_moves(std::uint64_t room) {
  // Half, since each is in the log and in a table for a while.
  const auto share = static_cast<std::int64_t>(room / 2);
  // Once there is no room, this much is left for the odd rejection while queues are drained.
  const auto last_reserve = static_cast<std::int64_t>(ballast_.size() / 16);
  std::atomic<std::int64_t>& granted = headroom_.allowances->disk_for_moves;
  if (share > last_reserve || granted > last_reserve) granted = std::max(share, last_reserve);
}

// The budgets and allowances each hold by themselves. This is for their sum, and for what none of
// them counts.
std::chrono::milliseconds Monitor::check_memory() {
  const std::uint64_t limit = settings_.memory_limit;
  const std::uint64_t tidy_from = limit / 8 * 5;
  const std::uint64_t used = gauge_.measure(tidy_from);
  const bool is_low = used > (is_low_on_memory() ? limit / 4 * 3 : limit / 5 * 4);
  if (headroom_.allowances->memory_is_low.exchange(is_low) != is_low) {
    log::at(log::Level::warning,
            "publishers are {}: {} bytes of memory are in use, and the limit is {}",
            is_low ? "blocked" : "no longer blocked", used, limit);
  }
  return is_low ? 100ms : time_to_fill(limit - used);
}

std::vector<Alarm> Monitor::alarms() const {
  std::vector<Alarm> alarms;
  if (is_low_on_disk()) {
    alarms.push_back(
        {"disk", fmt::format("{} MiB of disk are free, which is under the limit of {} MiB",
                             disk_free() / mib, disk_free_limit_ / mib)});
  }
  if (is_low_on_memory()) {
    alarms.push_back({"memory", fmt::format("the memory in use is near the limit of {} MiB",
                                            settings_.memory_limit / mib)});
  }
  if (const auto busy = hosts_.store().busy_for(); busy >= stalled_after) {
    alarms.push_back({"store", fmt::format("a write to disk has not ended after {} s", busy / 1s)});
  }
  return alarms;
}

std::chrono::milliseconds Monitor::uptime() const {
  return duration_cast<std::chrono::milliseconds>(Clock::now() - started_at_);
}

Monitor::Trends Monitor::trends(const ProcessUsage& usage) const {
  const std::lock_guard lock{trends_mutex_};
  const auto now = time_point_cast<routing::Duration>(Clock::now());
  return {trends_[0].look(static_cast<double>(usage.resident_bytes), now),
          trends_[1].look(static_cast<double>(usage.open_files), now),
          trends_[2].look(static_cast<double>(disk_free()), now)};
}

}  // namespace server
