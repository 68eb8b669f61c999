#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "routing/client/client.hpp"

namespace routing {

// Stops the clients that feed a budget which is full, and only those.
class Throttle {
 public:
  // The budgets' use before an input.
  struct Watch {
    ConnectionId client;
    bool only_settles;
    std::size_t journal;
    std::size_t memory;
  };

  Throttle(Context& context, std::map<ConnectionId, Client>& clients)
      : context_(context), clients_(clients) {}

  Watch watch(const Input& input) const {
    const auto settles = [](const Command& one) {
      return std::holds_alternative<Settle>(one.action);
    };
    return {input.connection, std::ranges::all_of(input.commands, settles),
            context_.journal.waiting_bytes(), context_.memory.used()};
  }
  void note(const Watch& before) {
    // Acknowledgements are never held up, since they are what frees room.
    if (before.only_settles) return;
    feeders_.push_back({before.client, context_.journal.waiting_bytes() > before.journal,
                        context_.memory.used() > before.memory});
  }

  // At the end of a turn.
  void regulate() {
    const bool journal_is_full = context_.journal.congested();
    const bool memory_is_full = context_.memory.exceeded();
    for (const Feeder& feeder : feeders_) {
      if (journal_is_full && feeder.fed_journal) {
        clients_.at(feeder.id).throttle(waiting_for_journal_);
      } else if (memory_is_full && feeder.fed_memory) {
        clients_.at(feeder.id).throttle(waiting_for_memory_);
      }
    }
    feeders_.clear();
    is_backed_up_ = !context_.waiting_for_budget.empty();
    if (!context_.is_overrun()) context_.client_work.take_all_from(context_.waiting_for_budget);

    for (int count = 0; count < released_per_turn; ++count) {
      if (!journal_is_full && !waiting_for_journal_.empty()) waiting_for_journal_.run_first();
      if (!memory_is_full && !waiting_for_memory_.empty()) waiting_for_memory_.run_first();
    }
  }

  bool can_release() const {
    return (!context_.journal.congested() && !waiting_for_journal_.empty()) ||
           (!context_.memory.exceeded() && !waiting_for_memory_.empty());
  }
  // Publishes had to wait in the middle of an input.
  bool is_backed_up() const { return is_backed_up_; }

 private:
  // Each may bring a whole read at once, so not all are let in together.
  static constexpr int released_per_turn = 16;

  struct Feeder {
    ConnectionId id;
    bool fed_journal;
    bool fed_memory;
  };

  Context& context_;
  std::map<ConnectionId, Client>& clients_;
  std::vector<Feeder> feeders_;  // Of this turn.
  TaskList waiting_for_journal_;
  TaskList waiting_for_memory_;
  bool is_backed_up_ = false;
};

}  // namespace routing
