#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "amqp/error.hpp"
#include "routing/core/agenda.hpp"
#include "routing/core/journal.hpp"
#include "routing/core/memory_budget.hpp"
#include "routing/settings.hpp"
#include "routing/stats.hpp"

namespace routing {

class Queue;

// A message that has left `source`, and is routed on before the turn ends: so both steps are in
// one batch, and no queue is entered while it is at work.
struct DeadLetter {
  std::shared_ptr<Queue> source;
  amqp::MessageRef message;
  DeathReason reason = DeathReason::none;
};

// What all parts of one virtual host share.
struct Context {
  Context(Settings host_settings, Now start)
      : settings(std::move(host_settings)),
        now(start),
        started_at(start.wall),
        journal(settings.write_memory),
        memory(settings.message_memory) {}

  // "queue 'name' in vhost '/'", as errors name things.
  std::string describe(std::string_view kind, std::string_view name) const {
    return fmt::format("{} '{}' in vhost '{}'", kind, name, settings.name);
  }
  amqp::Error not_found(std::string_view kind, std::string_view name) const {
    return amqp::error(amqp::ReplyCode::not_found, "no {}", describe(kind, name));
  }

  // The commit that a confirm waits for, if what it promises is in `stored_by`.
  CommitId commit_to_confirm(CommitId stored_by) const {
    return settings.commits_for_every_confirm ? journal.pending() : stored_by;
  }

  Allowances& allowances() const { return *settings.allowances; }
  // One input can bring far more than its size, by fan-out. `spared` bytes of messages do not
  // count.
  bool is_overrun(std::size_t spared = 0) const {
    return memory.used() - spared > memory.limit() + settings.overrun_memory ||
           journal.waiting_bytes() > journal.limit() + settings.overrun_memory;
  }

  void use_disk_for_move(std::size_t bytes) const {
    allowances().disk_for_moves -= static_cast<std::int64_t>(bytes);
  }

  void count(ChurnStat stat) { stats.churn.add(stat, now.steady); }

  Settings settings;
  Now now;
  WallTime started_at;
  HostStats<Meter> stats;
  Journal journal;
  MemoryBudget memory;
  AlarmSet<SteadyTime> timeouts;
  AlarmSet<WallTime> deadlines;

  TaskList queue_work;   // Runs while there is fuel.
  TaskList client_work;  // Runs at the end of the turn, when nothing else is under way.
  // How many more steps of background work this turn may take. It keeps a mass expiry in one
  // queue from holding up the rest.
  std::int64_t fuel = 0;

  std::vector<DeadLetter> dead_letters;
  // What those would take if each went to every queue.
  std::size_t dead_letter_bytes_at_most = 0;
  std::size_t queue_count = 0;
  std::size_t cursor_count = 0;
  std::size_t key_question_bytes = 0;  // Held by publishes that ask about deduplication keys.
  std::uint64_t backoffs = 0;          // So far. With the seed, it gives each its jitter.
  std::vector<std::string> warnings;
  bool stopping = false;
  bool buffers_are_short = false;  // A copy for this turn, since every delivery asks.
  std::size_t unreadable_queues = 0;
  TaskList waiting_for_budget;
  // Set by a publish to a stream whose compaction has fallen behind: where its client is to wait.
  TaskList* publisher_must_wait_in = nullptr;

  // While an import runs, methods that would change the topology wait here.
  bool frozen = false;
  TaskList waiting_for_thaw;
};

}  // namespace routing
