#pragma once

#include <map>
#include <memory>
#include <vector>

#include "routing/changes.hpp"
#include "routing/reads.hpp"
#include "tests/unit/simulation/topology_model.hpp"

namespace tests::simulation {

// The model's time. A command is made whole at an even moment. The odd one after it has the
// consequences: deliveries, expiry and dead letters, which may take the host many writes.
using Moment = std::uint64_t;
inline constexpr Moment unending = UINT64_MAX;

// One message's stay in one lane.
struct Stage {
  routing::LaneId lane = 0;
  routing::WallTime enqueued_at;
  routing::WallTime due = routing::never;  // Of its wait, or of the one before.
  // These are History's to set.
  std::uint32_t returns = 0;  // When it began.
  Moment since = 0;
  std::uint64_t arrival = 0;
};

// One message's stay in one queue.
struct Copy {
  bool is_dead_letter() const { return !letter.deaths.empty(); }
  const Stage& stage() const { return stages.back(); }

  Letter letter;
  std::string identity;
  std::string queue;
  bool stored = false;
  std::vector<Stage> stages;
  bool waits_for_commit = false;  // Before it may be delivered.

  bool held = false;
  routing::DeathReason doom = routing::DeathReason::none;
  std::uint32_t returns = 0;
  bool was_delivered = false;
  bool survived_crash = false;

  Moment born = 0;
  Moment doomed = unending;
  Moment ended = unending;
  Copy* ancestor = nullptr;  // Whose dead letter it is.
  std::vector<Copy*> heirs;
  bool has_seen_heir = false;  // A client has, so its end must not be undone.
};

// What a start finds in the store.
struct Found {
  struct Message : routing::Slot {
    routing::LaneId lane = 0;
  };

  routing::Recovered recovered;
  std::map<std::pair<std::string, std::string>, Message> messages;  // By queue and identity.
};

// All that has happened since the last start, and what clients have been promised of it.
//
// It knows nothing of batches. After a crash the store must be as it was after some command, with
// each consequence of that command whole or not at all, and with no promise broken.
class History {
 public:
  Moment now() const { return now_; }
  Moment last_command() const { return now_ & ~Moment{1}; }
  void begin_command() { now_ = last_command() + 2; }
  void begin_consequences() { now_ = last_command() + 1; }

  Copy& add(Copy copy, Stage first);
  void add_stage(Copy& copy, Stage stage);
  void set_durable(Definitions definitions);
  // A purge is answered as a change of definitions is.
  void note_purge() { last_declaration_ = last_command(); }
  Moment last_declaration() const { return last_declaration_; }
  // The command of that moment, and so all before it, must outlast any crash.
  void promise(Moment moment) { promised_ = std::max(promised_, moment & ~Moment{1}); }

  // Throws if `found` breaks a promise. Otherwise history begins anew with what was found, and
  // those copies are returned, in the order of their arrival in their lanes.
  std::vector<Copy*> begin_again(const Found& found);

 private:
  std::string objection(const Found& found, const Definitions& definitions, Moment command,
                        std::vector<Copy*>& present) const;

  Moment now_ = 0;
  std::uint64_t arrivals_ = 0;
  Moment promised_ = 0;
  Moment last_declaration_ = 0;
  std::vector<std::unique_ptr<Copy>> copies_;
  std::map<Moment, Definitions> durable_{{0, {}}};
};

}  // namespace tests::simulation
