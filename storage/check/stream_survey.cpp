#include "storage/check/stream_survey.hpp"

#include "storage/check/key_survey.hpp"
#include "storage/keys.hpp"
#include "storage/stream_records.hpp"

namespace storage::check {
namespace {

class LogSurveyor {
 public:
  LogSurveyor(Salvage& store, HostId host, routing::QueueId queue,
              const std::function<void(routing::Change)>& keep)
      : store_(store), host_(host), queue_(queue), keep_(keep) {}

  StreamSurvey read() {
    if (is_deleted()) return {};
    read_summary();
    routing::StreamSummary& rebuilt = result_.rebuilt;
    rebuilt = {.queue = queue_, .next = stored_.next, .newest = stored_.newest};
    store_.for_each_key(prefix(Tag::chunk).add(routing::stream_lane), [&](const std::string& key) {
      if (is_well_formed(key)) read_chunk(parse_chunk_key(key).chunk);
    });
    read_cursors();
    read_indexes();
    if (rebuilt.messages.count == 0) rebuilt.head = rebuilt.next;

    LaneSurvey& log = result_.log;
    log.rebuilt = {.lane = routing::stream_lane, .messages = rebuilt.messages};
    const std::uint64_t counted = rebuilt.messages.count - log.uncounted;
    log.lost = stored_.messages.count - std::min(stored_.messages.count, counted);
    log.repeated = counted - std::min(stored_.messages.count, counted);
    expect(rebuilt.messages == stored_.messages && rebuilt.weight == stored_.weight &&
           rebuilt.next == stored_.next && compacted_weight_ == stored_.compacted_weight);
    return std::move(result_);
  }

 private:
  Key prefix(Tag tag) const { return {tag, host_, queue_}; }
  void expect(bool agrees) { result_.log.has_sound_indexes &= agrees; }

  bool is_deleted() {
    const Key discards = prefix(Tag::discard).add(routing::stream_lane);
    return store_.first_key(std::string{discards.view()}, past(discards)).has_value();
  }

  void read_summary() {
    if (!store_.contains(prefix(Tag::stream))) return;
    try {
      const routing::StreamSummary summary = decode_stream(store_.value_of(prefix(Tag::stream)));
      result_.log.has_summary = summary.queue == queue_;
      if (result_.log.has_summary) stored_ = summary;
    } catch (const DamageError&) {
      result_.log.has_summary = false;
    }
    expect(result_.log.has_summary);
  }

  void read_chunk(const routing::ChunkKey& key) {
    std::vector<routing::Slot> slots;
    try {
      slots = salvage_chunk(store_, host_, key, result_.log);
    } catch (const DamageError&) {
      ++result_.log.unreadable_chunks;
      return;
    }
    apply_entry(key, slots);

    routing::StreamSummary& rebuilt = result_.rebuilt;
    routing::LogChunk chunk{{.first = key.first}};
    for (routing::Slot& slot : slots) {
      const routing::Offset offset = chunk.entry.end();
      if (slot.message && offset < stored_.head) {
        expect(false);
        slot = {.state = routing::SlotState::settled};
      }
      if (slot.message && rebuilt.messages.count + chunk.entry.messages.count == 0) {
        rebuilt.head = offset;
        rebuilt.oldest = slot.enqueued_at;
      }
      if (slot.message && offset >= stored_.next) ++result_.log.uncounted;
      chunk.add(std::move(slot));
    }
    rebuilt.next = std::max(rebuilt.next, chunk.entry.end());
    if (chunk.entry.messages.count == 0) return expect(false);
    rebuilt.messages += chunk.entry.messages;
    rebuilt.weight += chunk.entry.weight;
    rebuilt.newest = std::max(rebuilt.newest, chunk.entry.newest);
    ++chunks_;
    if (key.first < stored_.compacted) compacted_weight_ += chunk.entry.weight;
    keep_(routing::PutLogEntry{queue_, chunk.entry});
    keep_(routing::PutChunk{routing::Space::durable, key, std::move(chunk.slots)});
  }

  // If the entry is damaged, the messages that it had removed are back.
  void apply_entry(const routing::ChunkKey& chunk, std::vector<routing::Slot>& slots) {
    const Key key = stream_index_key(host_, queue_, chunk.first);
    try {
      std::vector<routing::Slot> changed = slots;
      apply_log_entry(decode_log_entry(key, store_.value_of(key)), changed);
      slots = std::move(changed);
    } catch (const DamageError&) {
      expect(false);
    }
  }

  void read_cursors() {
    store_.for_each_key(prefix(Tag::cursor), [&](const std::string& key) {
      try {
        routing::CursorRecord cursor = decode_cursor(store_.value_of(key));
        if (key != text_key(Tag::cursor, host_, cursor.queue, cursor.name)) {
          throw DamageError("misplaced");
        }
        // An offset that has been read must not be given to another message.
        result_.rebuilt.next = std::max(result_.rebuilt.next, cursor.position);
        result_.cursors.push_back(std::move(cursor));
      } catch (const DamageError&) {
        ++result_.lost_cursors;
      }
    });
  }

  void read_indexes() {
    std::uint64_t entries = 0;
    store_.for_each_key(prefix(Tag::stream_index), [&](const std::string& /*key*/) { ++entries; });
    expect(entries == chunks_);
    store_.for_each_key(prefix(Tag::latest), [&](const std::string& key) {
      try {
        const routing::LogPlace place = decode_log_place(store_.value_of(key));
        expect(place.offset < stored_.compacted &&
               store_.contains(stream_index_key(host_, queue_, place.chunk())));
      } catch (const DamageError&) {
        expect(false);
      }
    });
  }

  Salvage& store_;
  HostId host_;
  routing::QueueId queue_;
  const std::function<void(routing::Change)>& keep_;
  routing::StreamSummary stored_;  // All zeros if there is none.
  std::uint64_t chunks_ = 0;
  std::uint64_t compacted_weight_ = 0;
  StreamSurvey result_;
};

}  // namespace

StreamSurvey survey_stream(Salvage& store, HostId host, routing::QueueId queue,
                           const std::function<void(routing::Change)>& keep) {
  return LogSurveyor{store, host, queue, keep}.read();
}

}  // namespace storage::check
