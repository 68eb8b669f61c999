#pragma once

#include <algorithm>
#include <map>
#include <ranges>
#include <string>

#include "routing/commands.hpp"
#include "routing/queue/queue_options.hpp"
#include "routing/reports.hpp"
#include "tests/unit/expect.hpp"

namespace tests {

using MessageId = std::uint64_t;

struct Letter {
  MessageId id = 0;
  std::size_t size = 0;
  routing::Traits traits;
};

// A queue as a plain sorted list, which is told what clients did and judges what they get.
//
// The real queue may need the disk to expire or drop a message, and so does it some time later.
// Until the model learns that it has, such a message is "in doubt": it may be there or not.
class QueueModel {
 public:
  struct Position {
    int rank = 0;
    std::uint64_t arrival = 0;
    auto operator<=>(const Position&) const = default;
  };

  struct Entry {
    MessageId id = 0;
    std::size_t size = 0;
    routing::WallTime deadline = routing::never;
    bool stored = false;
    routing::CommitId visible_after{};
    std::uint64_t returns = 0;
    bool held = false;
    bool killed = false;      // It must be dead-lettered, and never delivered.
    bool pushed_out = false;  // It has stood beyond the length limit.
    bool survived_crash = false;

    bool is_dead(routing::WallTime now) const { return !held && (killed || deadline <= now); }
    bool in_doubt(routing::WallTime now) const { return pushed_out || is_dead(now); }
  };

  bool stores(const Letter& letter) const {
    return durable && (letter.traits.persistent || options.stores_all());
  }

  // `arrival` must be higher than any before.
  void publish(const Letter& letter, std::uint64_t arrival, routing::WallTime now,
               routing::CommitId visible_after) {
    const routing::Duration ttl = std::min(letter.traits.ttl, options.message_ttl);
    const bool waits = stores(letter) && ttl > routing::Duration{};
    entries_[{-std::min(letter.traits.priority, options.max_priority), arrival}] = {
        letter.id, letter.size, ttl == routing::forever ? routing::never : now + ttl,
        stores(letter), waits ? visible_after : routing::CommitId{}};
    mark_overflow();
  }

  // Checks that the message is next in line, and holds it.
  std::pair<Position, Entry> deliver(MessageId id, routing::WallTime now) {
    const auto found = std::ranges::find(entries_, id, [](const auto& e) { return e.second.id; });
    expect(found != entries_.end(), "{}: message {} came back from the dead", name, id);
    Entry& entry = found->second;
    expect(!entry.held, "{}: message {} is out twice", name, id);
    expect(!entry.killed && entry.deadline >= now, "{}: message {} should be dead", name, id);
    skip_until(found, now);
    entry.held = true;
    entry.pushed_out = false;
    return *found;
  }
  void found_empty(routing::WallTime now) { skip_until(entries_.end(), now); }

  void settle(Position position, routing::Outcome outcome) {
    const auto found = entries_.find(position);
    if (found == entries_.end()) return;  // Its queue has been deleted.
    Entry& entry = found->second;
    entry.held = false;
    if (outcome == routing::Outcome::requeue && options.counts_deliveries) ++entry.returns;
    entry.killed = outcome == routing::Outcome::reject || entry.returns > options.delivery_limit;
    if (outcome == routing::Outcome::ack || (entry.killed && !options.dead_letter_exchange)) {
      entries_.erase(found);
    }
    mark_overflow();
  }

  void purge(routing::WallTime now) {
    std::erase_if(entries_, [&](const auto& e) {
      if (e.second.in_doubt(now)) owe(e.second, e.second.killed);
      return !e.second.held;
    });
  }
  void erase(routing::WallTime now) {
    purge(now);
    entries_.clear();
  }

  void restart(bool crashed) {
    for (auto& [position, entry] : entries_) {
      entry.held = false;
      entry.visible_after = {};
      entry.survived_crash = entry.survived_crash || crashed;
    }
    mark_overflow();
    std::erase_if(entries_, [](const auto& e) { return !e.second.stored; });
    std::erase_if(dead_letters_, [](const auto& e) { return !e.second.stored; });
  }

  void received_dead_letter(MessageId id, routing::WallTime now) {
    if (dead_letters_.erase(id) > 0) return;
    const auto count = std::erase_if(
        entries_, [&](const auto& e) { return e.second.id == id && e.second.in_doubt(now); });
    expect(count == 1, "{}: message {} was dead-lettered twice, or for no reason", name, id);
  }
  // Every dead letter has been received, which ends all doubt.
  void received_all_dead_letters() {
    for (const auto& [id, letter] : dead_letters_) {
      expect(!letter.certain, "{}: the dead letter {} is lost", name, id);
    }
    dead_letters_.clear();
    if (!options.dead_letter_exchange) return;
    for (auto& [position, entry] : entries_) entry.pushed_out = false;
  }

  // The real queue has had all the time that it needs.
  void catch_up(routing::WallTime now) {
    std::erase_if(entries_, [&](const auto& e) {
      if (e.second.is_dead(now)) owe(e.second, true);
      return e.second.is_dead(now);
    });
  }

  void check_counts(const routing::QueueReport& report, routing::WallTime now) const {
    routing::Tally held;
    routing::Tally least;
    routing::Tally most;
    for (const auto& [position, entry] : entries_) {
      (entry.held ? held : most) += {1, entry.size};
      if (!entry.held && !entry.in_doubt(now)) least += {1, entry.size};
    }
    expect(report.unacknowledged == held, "{}: {} unacknowledged, not {}", name,
           report.unacknowledged.count, held.count);
    for (const routing::Tally part : {report.resident, report.persistent}) {
      expect(part.count <= report.messages() && part.bytes <= report.ready.bytes + held.bytes,
             "{}: more is in memory or stored than there is", name);
    }
    expect(report.oldest_age.has_value() == (report.messages() > 0), "{}: its age is wrong", name);
    const routing::Tally ready = report.ready;
    expect(least.count <= ready.count && ready.count <= most.count && least.bytes <= ready.bytes &&
               ready.bytes <= most.bytes,
           "{}: {} ready ({} bytes), not {} to {} ({} to {} bytes)", name, ready.count, ready.bytes,
           least.count, most.count, least.bytes, most.bytes);
  }

  std::string name;
  bool durable = false;
  amqp::FieldTable arguments;
  routing::QueueOptions options;
  std::uint64_t generation = 0;  // Tells it from an earlier queue of its name.

 private:
  using Entries = std::map<Position, Entry>;

  struct DeadLetter {
    bool certain = false;
    bool stored = false;
  };

  void owe(const Entry& entry, bool certain) {
    if (options.dead_letter_exchange) dead_letters_[entry.id] = {certain, entry.stored};
  }

  void skip_until(Entries::iterator end, routing::WallTime now) {
    for (auto at = entries_.begin(); at != end;) {
      const Entry& entry = at->second;
      if (entry.held) {
        ++at;
        continue;
      }
      expect(entry.in_doubt(now), "{}: message {} is lost or out of order", name, entry.id);
      owe(entry, true);
      at = entries_.erase(at);
    }
  }

  void mark_overflow() {
    if (options.allows({routing::unlimited, routing::unlimited})) return;
    routing::Tally from_here;
    for (auto& [position, entry] : std::views::reverse(entries_)) {
      if (entry.held) continue;
      from_here += {1, entry.size};
      if (!options.allows(from_here)) entry.pushed_out = true;
    }
  }

  Entries entries_;
  std::map<MessageId, DeadLetter> dead_letters_;  // Gone from here, and not yet received.
};

}  // namespace tests
