// Removes a stream's oldest messages. Whole chunks go by their entries alone, and only the chunk at
// which the limit falls is read.

#include "routing/message_ids.hpp"
#include "routing/stream/upkeep.hpp"

namespace routing {
namespace {

class Retention final : public Upkeep::Duty {
 public:
  explicit Retention(Upkeep& owner) : Duty(owner, std::chrono::milliseconds{250}) {}

  WallTime due() const override {
    const StreamSummary& now = log.summary();
    if (now.head >= log.end()) return never;
    if (is_too_heavy() || log.has_stale_head() || now.messages.count == 0) return overdue;
    return options.max_age == forever ? never : now.oldest + options.max_age;
  }

  void begin_step() override {
    constexpr std::size_t first_page = 32 * kib;
    // A compacted stream must forget the key of each message.
    ask({{log.head(), log.end()}, options.compacts() ? Detail::headers : Detail::entries},
        std::exchange(is_behind_, false) ? context.memory.page_size() : first_page);
  }

 private:
  using Detail = ReadLog::Detail;

  // What compaction has yet to look at may be mostly updates, which must push out no other key.
  bool is_too_heavy() const {
    const StreamSummary& now = log.summary();
    return (options.compacts() ? now.compacted_weight : now.weight) > options.max_weight &&
           now.messages.count > 1;
  }
  bool is_too_old(WallTime time) const { return context.now.wall - time >= options.max_age; }
  bool is_all_too_much(const LogEntry& entry) const {
    const StreamSummary& now = log.summary();
    return is_too_old(entry.newest) || (now.messages.count > entry.messages.count &&
                                        now.weight - entry.weight >= options.max_weight);
  }

  void ask(ReadLog what, std::size_t max_bytes) {
    read(what, max_bytes, [this](Page&& page) { trim(std::move(page)); });
  }

  void trim(Page&& page) {
    for (LogChunk& chunk : page.log) {
      LogEntry& entry = chunk.entry;
      if (!chunk.slots.empty()) {
        if (!trim(chunk)) return;
      } else if (is_all_too_much(entry)) {
        log.remove_all(entry);
        log.store(entry);
        log.raise_head(entry.end());
      } else {
        return ask({{entry.first, entry.end()}, Detail::headers}, 0);
      }
    }
    log.raise_head(page.reached);
    is_behind_ = true;
    hurry();
  }

  // True if none of its messages is left.
  bool trim(LogChunk& chunk) {
    const std::uint64_t before = chunk.entry.messages.count;
    SetLatest forgotten;
    for (std::size_t index = 0; index < chunk.slots.size(); ++index) {
      const Slot& slot = chunk.slots[index];
      const Offset offset = chunk.entry.first + index;
      if (!slot.message) continue;
      if (!is_too_heavy() && !is_too_old(slot.enqueued_at)) {
        log.set_oldest(offset, slot.enqueued_at);
        break;
      }
      if (offset < log.summary().compacted) {
        std::string key = compaction_key(*slot.message, options.compaction_header);
        if (!key.empty()) forgotten.keys.emplace_back(std::move(key), std::nullopt);
      }
      log.remove(chunk, index);
      log.raise_head(offset + 1);
    }
    log.set_latest(std::move(forgotten));
    if (chunk.entry.messages.count < before) log.store(chunk.entry);
    return chunk.entry.messages.count == 0;
  }

  bool is_behind_ = false;
};

}  // namespace

std::unique_ptr<Upkeep::Duty> make_retention(Upkeep& owner) {
  return std::make_unique<Retention>(owner);
}

}  // namespace routing
