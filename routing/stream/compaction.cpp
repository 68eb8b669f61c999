// Keeps the latest message with each key. The store knows where that is, so each message is read
// once, and an older one is removed through its chunk's entry without being read again.

#include <map>

#include "routing/message_ids.hpp"
#include "routing/stream/upkeep.hpp"

namespace routing {
namespace {

constexpr Duration compaction_pause = std::chrono::seconds{1};

// Requires: the chunks are in order.
LogChunk* chunk_with(std::vector<LogChunk>& chunks, const LogPlace& place) {
  const auto found = std::ranges::lower_bound(
      chunks, place.chunk(), {}, [](const LogChunk& chunk) { return chunk.entry.first; });
  const bool is_there = found != chunks.end() && found->entry.first == place.chunk() &&
                        place.index < found->entry.size && !found->entry.removed[place.index];
  return is_there ? &*found : nullptr;
}

std::vector<std::uint64_t> counts_of(const std::vector<LogChunk>& chunks) {
  std::vector<std::uint64_t> counts;
  counts.reserve(chunks.size());
  for (const LogChunk& chunk : chunks) counts.push_back(chunk.entry.messages.count);
  return counts;
}

class Compaction final : public Upkeep::Duty {
 public:
  explicit Compaction(Upkeep& owner) : Duty(owner, compaction_pause) {}

  WallTime due() const override { return start() < log.end() ? overdue : never; }

  bool is_urgent() const override { return log.compaction_backlog() > 0.25 && has_room(); }

  void begin_step() override {
    if (!has_room()) return;
    read(ReadLog{{start(), log.end()}, ReadLog::Detail::headers}, context.memory.page_size(),
         [this](Page&& page) { compact_page(std::move(page)); });
  }

 private:
  bool has_room() const { return context.allowances().disk_for_moves > 0; }
  Offset start() const { return std::max(log.summary().compacted, log.head()); }

  void compact_page(Page&& page) {
    if (page.reached < std::get<ReadLog>(page.read.what).range.to) hurry();
    reached_ = page.reached;
    const std::vector<std::uint64_t> counts = counts_of(page.log);
    for (LogChunk& chunk : page.log) {
      for (std::size_t index = 0; index < chunk.slots.size(); ++index) {
        if (chunk.slots[index].message) note(page.log, chunk, index);
      }
    }
    for (std::size_t index = 0; index < counts.size(); ++index) {
      LogChunk& chunk = page.log[index];
      passed_weight_ += chunk.entry.weight;
      if (chunk.entry.messages.count < counts[index]) log.store(std::move(chunk));
    }

    auto keys = std::make_shared<std::vector<std::string>>();
    for (const auto& [key, place] : latest_) keys->push_back(key);
    read(ReadLatest{std::move(keys)}, 0, [this](Page&& older) { replace(std::move(older)); });
  }

  void note(std::vector<LogChunk>& page, const LogChunk& chunk, std::size_t index) {
    std::string key = compaction_key(*chunk.slots[index].message, options.compaction_header);
    if (key.empty()) return;
    const LogPlace place = chunk.place_of(index);
    const auto [found, is_first] = latest_.try_emplace(std::move(key), place);
    if (is_first) return;
    const LogPlace older = std::exchange(found->second, place);
    log.remove(*chunk_with(page, older), older.index);
  }

  // All of this is in one batch with the summary's `compacted`.
  void replace(Page&& older) {
    for (const std::optional<LogPlace>& place : older.latest) {
      LogChunk* const chunk = place ? chunk_with(older.log, *place) : nullptr;
      if (chunk != nullptr) log.remove(chunk->entry, *place);
    }
    for (const LogChunk& chunk : older.log) {
      log.store(chunk.entry);
      if (Log::is_sparse(chunk.entry)) sparse_.push_back(chunk.entry.first);
    }

    SetLatest latest;
    SequenceRange tombstones = log.summary().tombstones;
    for (const auto& [key, place] : std::exchange(latest_, {})) {
      latest.keys.emplace_back(key, place);
      if (place.body_size > 0) continue;
      if (tombstones.empty()) tombstones = {place.offset, place.offset};
      tombstones = {std::min(tombstones.from, place.offset),
                    std::max(tombstones.to, place.offset + 1)};
    }
    log.set_latest(std::move(latest));
    log.raise_compacted(reached_, std::exchange(passed_weight_, 0));
    log.set_tombstones(tombstones);
    rewrite_next(log.last_edit());
  }

  // Each is another chunk, so one rewrite need not wait for the commit of the last.
  void rewrite_next(CommitId after) {
    if (sparse_.empty()) return;
    const Offset first = sparse_.back();
    sparse_.pop_back();
    read_after(context.journal.congested() ? log.last_edit() : after,
               ReadLog{{first, first + 1}, ReadLog::Detail::headers}, 0,
               [this, after](Page&& page) {
                 for (LogChunk& chunk : page.log) log.store(std::move(chunk));
                 rewrite_next(after);
               });
  }

  // Of the step under way.
  std::map<std::string, LogPlace> latest_;
  Offset reached_ = 0;
  std::uint64_t passed_weight_ = 0;
  std::vector<Offset> sparse_;
};

// A reader that has had a key's value must also get its tombstone, so that stays until every
// reader that the broker knows of has passed it.
class TombstoneRemoval final : public Upkeep::Duty {
 public:
  TombstoneRemoval(Upkeep& owner, std::function<Offset()> all_have_passed)
      : Duty(owner, compaction_pause), all_have_passed_(std::move(all_have_passed)) {}

  WallTime due() const override { return log.summary().tombstones.empty() ? never : not_before_; }

  void begin_step() override {
    const SequenceRange all = log.summary().tombstones;
    const SequenceRange range{std::max(all.from, log.head()), std::min(all.to, all_have_passed_())};
    if (range.from >= all.to) return go_on_from(all.to);
    if (range.from >= range.to) return;
    read(ReadLog{range, ReadLog::Detail::headers}, context.memory.page_size(),
         [this, range](Page&& page) { remove_in(std::move(page), range); });
  }

 private:
  void go_on_from(Offset from) { log.set_tombstones({from, log.summary().tombstones.to}); }

  void remove_in(Page&& page, SequenceRange range) {
    // Once more, since a reader may have come meanwhile.
    Offset until = std::max(range.from, std::min({range.to, page.reached, all_have_passed_()}));
    SetLatest forgotten;
    for (LogChunk& chunk : page.log) {
      const Offset first = chunk.entry.first;
      const std::size_t before = forgotten.keys.size();
      for (Offset at = std::max(first, range.from); at < std::min(chunk.entry.end(), until); ++at) {
        const Slot& slot = chunk.slots[at - first];
        if (!slot.message || slot.body_size > 0) continue;
        std::string key = compaction_key(*slot.message, options.compaction_header);
        if (key.empty()) continue;
        if (const WallTime ends = slot.enqueued_at + options.tombstone_ttl;
            ends > context.now.wall) {
          not_before_ = ends;
          until = at;
        } else {
          forgotten.keys.emplace_back(std::move(key), std::nullopt);
          log.remove(chunk, at - first);
        }
      }
      if (forgotten.keys.size() > before) log.store(std::move(chunk));
    }
    log.set_latest(std::move(forgotten));
    go_on_from(until);
    if (until == page.reached) hurry();
  }

  std::function<Offset()> all_have_passed_;
  WallTime not_before_ = overdue;
};

}  // namespace

std::unique_ptr<Upkeep::Duty> make_compaction(Upkeep& owner) {
  return std::make_unique<Compaction>(owner);
}

std::unique_ptr<Upkeep::Duty> make_tombstone_removal(Upkeep& owner,
                                                     std::function<Offset()> all_have_passed) {
  return std::make_unique<TombstoneRemoval>(owner, std::move(all_have_passed));
}

}  // namespace routing
