#include "storage/check/lane_survey.hpp"

#include "storage/check/key_survey.hpp"
#include "storage/keys.hpp"
#include "storage/records.hpp"

namespace storage::check {
namespace {

using routing::ChunkKey;
using routing::Sequence;
using routing::Slot;
using routing::SlotState;
using routing::Space;

class LaneReader {
 public:
  LaneReader(Salvage& store, LaneName name, bool keeps_dooms,
             const std::function<void(routing::Change)>& keep)
      : store_(store), name_(name), keeps_dooms_(keeps_dooms), keep_(keep) {}

  LaneSurvey read() {
    read_summary();
    result_.rebuilt = {name_.queue, name_.lane, stored_.next, stored_.next, stored_.delivery_mark};
    store_.for_each_key(prefix(Tag::chunk), [&](const std::string& key) {
      if (!is_well_formed(key)) return;
      const auto [chunk, is_state] = parse_chunk_key(key);
      if (!is_live(chunk.first)) return;
      is_state ? expect(store_.contains(Key{Tag::chunk, name_.host, chunk})) : read_chunk(chunk);
    });

    const routing::Tally& found = result_.rebuilt.messages;
    const std::uint64_t counted = found.count - result_.uncounted;
    result_.lost = stored_.messages.count - std::min(stored_.messages.count, counted);
    result_.repeated = counted - std::min(stored_.messages.count, counted);
    expect(found == stored_.messages);
    expect(stored_.has_deadlines || indexed_chunks_ == 0);
    expect(live_deadlines() == indexed_chunks_);
    return result_;
  }

 private:
  Key prefix(Tag tag) const { return Key{tag, name_.host, name_.queue}.add(name_.lane); }
  void expect(bool agrees) { result_.has_sound_indexes = result_.has_sound_indexes && agrees; }

  void read_summary() {
    if (store_.contains(prefix(Tag::lane))) {
      try {
        routing::LaneSummary summary = decode_lane(store_.value_of(prefix(Tag::lane)));
        result_.has_summary = summary.queue == name_.queue && summary.lane == name_.lane;
        if (result_.has_summary) stored_ = std::move(summary);
      } catch (const DamageError&) {
        result_.has_summary = false;
      }
      expect(result_.has_summary);
    }
    purged_ = stored_.holes;
    store_.for_each_key(prefix(Tag::discard), [&](const std::string& key) {
      if (is_well_formed(key)) purged_.push_back(parse_discard_key(key).discard.range);
    });
  }

  // Even a summary that is out of date is right about what it calls dead, but for its `next`.
  bool is_live(Sequence first) const {
    return first >= stored_.head && std::ranges::none_of(purged_, [&](auto range) {
             return range.from <= first && first < range.to;
           });
  }

  void read_chunk(const ChunkKey& key) {
    std::vector<Slot> slots;
    try {
      slots = salvage_chunk(store_, name_.host, key, result_);
    } catch (const DamageError&) {
      ++result_.unreadable_chunks;
      return;
    }
    apply_state(key, slots);
    if (!count(key, slots)) return expect(false);

    routing::PutChunkState state{Space::durable, key};
    for (std::size_t index = 0; index < slots.size(); ++index) {
      Slot& slot = slots[index];
      if (!keeps_dooms_) slot.doom = routing::DeathReason::none;
      if (slot.message && (slot.returns > 0 || slot.doom != routing::DeathReason::none)) {
        state.returned.push_back({static_cast<std::uint8_t>(index), slot.returns, slot.doom});
      }
    }
    if (const auto deadline = routing::earliest_deadline(slots); deadline != routing::never) {
      ++indexed_chunks_;
      result_.rebuilt.has_deadlines = true;
      expect(store_.contains(deadline_key(name_.host, key.queue, {deadline, key.lane, key.first})));
      keep_(routing::MoveDeadline{Space::durable, key, routing::never, deadline});
    }
    keep_(routing::PutChunk{Space::durable, key, std::move(slots)});
    if (!state.returned.empty()) keep_(std::move(state));
  }

  // If the state is damaged, the messages that it had settled are back.
  void apply_state(const ChunkKey& key, std::vector<Slot>& slots) {
    const Key state = chunk_state_key(name_.host, key);
    if (!store_.contains(state)) return;
    try {
      std::vector<Slot> changed = slots;
      apply_chunk_state(store_.value_of(state), changed);
      slots = std::move(changed);
    } catch (const DamageError&) {
      expect(false);
    }
  }

  // False if none is unsettled.
  bool count(const ChunkKey& key, std::span<const Slot> slots) {
    routing::LaneSummary& rebuilt = result_.rebuilt;
    const std::uint64_t before = rebuilt.messages.count;
    for (const Slot& slot : slots) {
      if (slot.state == SlotState::settled) continue;
      if (rebuilt.messages.count == 0) {
        rebuilt.head = key.first;
        rebuilt.oldest = slot.enqueued_at;
      }
      rebuilt.messages += slot.tally();
      if (key.first >= stored_.next) ++result_.uncounted;
    }
    rebuilt.next = std::max(rebuilt.next, key.first + slots.size());
    return rebuilt.messages.count > before;
  }

  std::uint64_t live_deadlines() {
    std::uint64_t found = 0;
    store_.for_each_key(Key{Tag::deadline, name_.host, name_.queue}, [&](const std::string& key) {
      if (!is_well_formed(key)) return;
      const routing::DeadlineKey entry = parse_deadline_key(key);
      if (entry.lane == name_.lane && is_live(entry.first)) ++found;
    });
    return found;
  }

  Salvage& store_;
  LaneName name_;
  bool keeps_dooms_;
  const std::function<void(routing::Change)>& keep_;
  routing::LaneSummary stored_;  // All zeros if there is none.
  std::vector<routing::SequenceRange> purged_;
  std::uint64_t indexed_chunks_ = 0;
  LaneSurvey result_;
};

}  // namespace

std::vector<Slot> salvage_chunk(Salvage& store, HostId host, const ChunkKey& key,
                                LaneSurvey& survey) {
  const auto load_body = [&](BodyId body, std::span<char> into) {
    if (store.number_at(Key{Tag::body_reference, host, key}) != body) {
      survey.has_sound_indexes = false;
    }
    for (std::size_t offset = 0; offset < into.size(); offset += body_piece_size) {
      const std::string piece = store.value_of(body_piece_key(body, offset));
      if (piece.size() != std::min(body_piece_size, into.size() - offset)) {
        throw DamageError("a piece of a body has the wrong size");
      }
      piece.copy(into.data() + offset, piece.size());
    }
  };
  return decode_chunk(store.value_of(Key{Tag::chunk, host, key}), load_body);
}

LaneSurvey survey_lane(Salvage& store, LaneName name, bool keeps_dooms,
                       const std::function<void(routing::Change)>& keep) {
  return LaneReader{store, name, keeps_dooms, keep}.read();
}

}  // namespace storage::check
