#include "tests/fuzz/memory_store.hpp"

#include "storage/keys.hpp"
#include "storage/records.hpp"
#include "storage/stream_reader.hpp"
#include "storage/stream_records.hpp"

namespace tests::fuzz {
namespace {

using namespace routing;
using storage::Key;
using storage::Tag;
using Entries = decltype(MemoryStore::entries);

std::string seen_key(QueueId queue, Sequence generation, std::string_view text) {
  return std::string{generation_prefix(host_id, queue, generation).view()}.append(text);
}

struct Applier {
  void put(std::string_view key, const auto& record) const {
    amqp::Writer out;
    storage::encode(out, record);
    entries[std::string{key}] = out.str();
  }
  void erase(std::string_view key) const { entries.erase(std::string{key}); }
  static Key lane_key(QueueId queue, LaneId lane) {
    return Key{Tag::lane, host_id, queue}.add(lane);
  }

  void operator()(const PutExchange& c) const {
    put(exchange_key(host_id, c.exchange.name), c.exchange);
  }
  void operator()(const DeleteExchange& c) const { erase(exchange_key(host_id, c.name)); }
  void operator()(const PutQueue& c) const {
    put(Key{Tag::queue, host_id, c.queue.id}, c.queue);
    put(Key{Tag::last_queue_id, host_id}, static_cast<std::uint64_t>(c.queue.id));
  }
  void operator()(const DeleteQueue& c) const { erase(Key{Tag::queue, host_id, c.queue}); }
  void operator()(const PutBinding& c) const { entries[binding_key(host_id, c.binding)]; }
  void operator()(const DeleteBinding& c) const { erase(binding_key(host_id, c.binding)); }
  void operator()(const PutLane& c) const {
    put(lane_key(c.summary.queue, c.summary.lane), c.summary);
  }
  void operator()(const DeleteLane& c) const { erase(lane_key(c.queue, c.lane)); }
  void operator()(const PutChunk& c) const {
    put(Key{Tag::chunk, host_id, c.key}, std::span<const Slot>{c.slots});
  }
  void operator()(const PutChunkState& c) const { put(chunk_state_key(host_id, c.key), c); }
  void operator()(const DeleteChunk& c) const {
    erase(Key{Tag::chunk, host_id, c.key});
    if (c.has_state) erase(chunk_state_key(host_id, c.key));
  }
  void operator()(const MoveDeadline& c) const {
    const auto key_at = [&](WallTime time) {
      return std::string{
          deadline_key(host_id, c.key.queue, {time, c.key.lane, c.key.first}).view()};
    };
    if (c.from != never) erase(key_at(c.from));
    if (c.to != never) entries[key_at(c.to)];
  }
  void operator()(const PutSeenSummary& c) const {
    put(Key{Tag::seen_summary, host_id, c.summary.queue}, c.summary);
  }
  void operator()(const DeleteSeenSummary& c) const {
    erase(Key{Tag::seen_summary, host_id, c.queue});
  }
  void operator()(const PutSeenKeys& c) const {
    for (const auto& [text, time] : c.keys) put(seen_key(c.queue, c.generation, text), time);
  }
  void operator()(const PutGroup& c) const {
    put(group_key(host_id, c.group.queue, c.group.id), c.group);
  }
  void operator()(const DeleteGroup& c) const { erase(group_key(host_id, c.queue, c.id)); }
  void operator()(const PutStream& c) const {
    put(Key{Tag::stream, host_id, c.summary.queue}, c.summary);
  }
  void operator()(const DeleteStream& c) const { erase(Key{Tag::stream, host_id, c.queue}); }
  void operator()(const PutLogEntry& c) const {
    put(stream_index_key(host_id, c.queue, c.entry.first), c.entry);
  }
  void operator()(const DeleteLogEntry& c) const {
    erase(stream_index_key(host_id, c.queue, c.entry.first));
    erase(Key{Tag::chunk, host_id, {c.queue, stream_lane, c.entry.first}});
  }
  void operator()(const PutCursor& c) const {
    put(text_key(Tag::cursor, host_id, c.cursor.queue, c.cursor.name), c.cursor);
  }
  void operator()(const DeleteCursor& c) const {
    erase(text_key(Tag::cursor, host_id, c.queue, c.name));
  }
  void operator()(const SetLatest& c) const {
    for (const auto& [text, place] : c.keys) {
      const std::string key = text_key(Tag::latest, host_id, c.queue, text);
      place ? put(key, *place) : erase(key);
    }
  }
  void operator()(const auto& /*change*/) const {}

  Entries& entries;
};

void scan(const Entries& entries, std::string_view from, std::string_view to, auto visit) {
  for (auto entry = entries.lower_bound(from); entry != entries.end() && entry->first < to;
       ++entry) {
    visit(entry->first, entry->second);
  }
}

class MapSource final : public storage::StreamSource {
 public:
  explicit MapSource(const Entries& entries) : entries_(entries) {}

  void scan(std::string_view from, std::string_view to, const Visit& visit) const override {
    auto entry = entries_.lower_bound(from);
    while (entry != entries_.end() && entry->first < to && visit(entry->first, entry->second)) {
      ++entry;
    }
  }
  void get_each(std::span<const std::string> keys, const Use& use) const override {
    for (std::size_t index = 0; index < keys.size(); ++index) {
      const auto found = entries_.find(keys[index]);
      if (found != entries_.end()) use(index, found->second);
    }
  }
  std::vector<Slot> decode(Sequence /*first*/, std::string_view value) override {
    return storage::decode_chunk(value, MemoryStore::load_body);
  }

 private:
  const Entries& entries_;
};

}  // namespace

void MemoryStore::load_body(storage::BodyId /*id*/, std::span<char> into) {
  if (into.size() > 2 * amqp::large_body_size) throw storage::DamageError("no such body");
  std::ranges::fill(into, 'x');
}

void MemoryStore::apply(const Change& change) { std::visit(Applier{entries}, change); }

Recovered MemoryStore::recover() const {
  Recovered recovered;
  for (const auto& [key, value] : entries) storage::recover_entry(key, value, recovered);
  return recovered;
}

Page MemoryStore::read(const Read& request) const {
  Page page{request};
  if (request.is_for_stream()) {
    MapSource source{entries};
    const auto* const asked = std::get_if<ReadLog>(&request.what);
    asked == nullptr ? read_latest(source, host_id, std::get<ReadLatest>(request.what), page)
                     : read_stream(source, host_id, *asked, page);
    return page;
  }
  if (const auto* const asked = std::get_if<ReadRange>(&request.what)) {
    read_chunks(asked->lane, asked->range, page);
    page.reached = asked->range.to;
    return page;
  }
  if (const auto* const asked = std::get_if<ReadSeen>(&request.what)) {
    for (const std::string& text : *asked->keys) {
      WallTime& time = page.seen_at.emplace_back().durable;
      for (Sequence number = asked->generations.from; number < asked->generations.to; ++number) {
        const auto found = entries.find(seen_key(request.queue, number, text));
        if (found != entries.end()) time = storage::decode_time(found->second);
      }
    }
    return page;
  }
  const auto& due = std::get<ReadDue>(request.what);
  const Key prefix = storage::deadline_prefix(host_id, request.queue, due.shelf);
  scan(entries, deadline_key(prefix, due.from), deadline_key(prefix, {}),
       [&](std::string_view key, std::string_view /*value*/) {
         const DeadlineKey entry = storage::parse_deadline_key(key);
         if (entry.deadline > due.through) {
           page.next_due = std::min(page.next_due, entry);
         } else {
           read_chunks(entry.lane, {entry.first, entry.first + 1}, page);
         }
       });
  return page;
}

void MemoryStore::read_chunks(LaneId lane, SequenceRange range, Page& page) const {
  const auto key_at = [&](Sequence first) {
    return Key{Tag::chunk, host_id, {page.read.queue, lane, first}};
  };
  scan(entries, key_at(range.from), key_at(range.to),
       [&](std::string_view key, std::string_view value) {
         const auto [chunk, is_state] = storage::parse_chunk_key(key);
         if (!is_state) {
           page.chunks.push_back({Space::durable, chunk, storage::decode_chunk(value, load_body)});
           return;
         }
         if (page.chunks.empty() || page.chunks.back().key != chunk) {
           throw storage::DamageError("a state has no chunk");
         }
         storage::apply_chunk_state(value, page.chunks.back().slots);
         page.chunks.back().has_state = true;
       });
}

}  // namespace tests::fuzz
