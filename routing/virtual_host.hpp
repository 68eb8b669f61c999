#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "routing/changes.hpp"
#include "routing/commands.hpp"
#include "routing/effects.hpp"
#include "routing/management/cursor_orders.hpp"
#include "routing/management/import.hpp"
#include "routing/management/inspector.hpp"
#include "routing/management/walk.hpp"
#include "routing/reads.hpp"
#include "routing/rules/grant.hpp"
#include "routing/settings.hpp"

namespace routing {

// One virtual host's state. It reads no clock, takes no lock and does no I/O: the same calls
// yield the same effects, which lets a test replay it from a seed. Only its allowances and users'
// quotas are shared with other hosts.
//
// A turn is any number of handle(), committed() and loaded() calls, then finish_turn().
// Not thread-safe. Only its own event loop calls it; other threads hold ids.
class VirtualHost {
 public:
  // Throws std::runtime_error if `recovered` contradicts itself.
  VirtualHost(Settings settings, Recovered&& recovered, Now now);
  VirtualHost(const VirtualHost&) = delete;
  VirtualHost& operator=(const VirtualHost&) = delete;
  ~VirtualHost();

  // An unknown connection is ignored: its input can cross its farewell.
  void handle(Input&& input, Now now);
  // Every batch up to and including `through` is written, and will survive a power cut.
  void committed(CommitId through, Now now);
  // Each Read must be answered once.
  void loaded(Page&& page, Now now);

  // Appends the turn's effects. Returns how soon another turn is needed if nothing happens.
  Duration finish_turn(Now now, Effects& out);

  // Sends every client away with `reason`, and records exactly what has been delivered.
  void stop(const amqp::Error& reason, Now now);
  // True once stop() is done and committed.
  bool has_stopped() const;
  // Deletes all that it has stored, over some turns. Requires: has_stopped().
  void dismantle();

  // Each of these is part of a turn, as handle() is.
  // New policies reach existing queues and exchanges over some turns.
  void set_rules(Rules rules);
  void update_grants(const Grants& changes);
  void close_connection(ConnectionId id, const amqp::Error& reason);
  void close_connections_of(std::string_view user, const amqp::Error& reason);
  // While it is frozen, only an import adds to the topology.
  void set_frozen(bool frozen);
  bool check_some(Import& import) const;
  bool apply_some(Import& import);
  // Takes the next slice, at once or in a later turn. The walk is the host's until that is over.
  void advance(std::shared_ptr<Walk> walk);
  // As in cursor_orders.hpp.
  amqp::Result<bool> carry_out(const CursorOrder& order);
  amqp::Result<bool> is_under_way(const CursorOrder& order) const;
  // Has every durable change made so far committed at once, and returns its batch.
  CommitId flush();

  bool is_committed(CommitId id) const;
  // True until new policies have reached everything, and until dismantle() is through.
  bool has_chores() const;
  void set_time(Now now);
  Inspector inspect();

  // The node's hosts share its memory.
  struct Memory {
    std::size_t messages = 0;
    std::size_t writes = 0;
  };
  Memory memory_used() const;
  // True if the last turn left publishes waiting for room in those.
  bool is_backed_up() const;
  void set_memory_limits(Memory limits);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace routing
