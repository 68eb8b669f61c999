#include "storage/stream_records.hpp"

#include "storage/fields.hpp"
#include "storage/keys.hpp"

namespace storage {

void encode(amqp::Writer& out, const routing::StreamSummary& summary) {
  out.u64(static_cast<std::uint64_t>(summary.queue)).u64(summary.head).u64(summary.next);
  out.u64(summary.messages.count).u64(summary.messages.bytes).u64(summary.weight);
  write_time(out, summary.oldest);
  write_time(out, summary.newest);
  out.u64(summary.compacted).u64(summary.tombstones.from).u64(summary.tombstones.to);
  out.u64(summary.compacted_weight);
}

routing::StreamSummary decode_stream(std::string_view value) {
  amqp::Reader in{value};
  const routing::StreamSummary summary{routing::QueueId{in.u64()},
                                       in.u64(),
                                       read_quantity(in),
                                       {in.u64(), in.u64()},
                                       in.u64(),
                                       read_time(in),
                                       read_time(in),
                                       in.u64(),
                                       {in.u64(), in.u64()},
                                       in.u64()};
  if (summary.head > summary.next || summary.compacted > summary.next ||
      summary.tombstones.from > summary.tombstones.to ||
      summary.tombstones.to > summary.compacted) {
    in.fail();
  }
  require_complete(in, "stream summary");
  return summary;
}

void encode(amqp::Writer& out, const routing::LogEntry& entry) {
  // A chunk's sizes fit, since a large body is alone in it.
  const auto narrow = [](std::uint64_t size) { return static_cast<std::uint32_t>(size); };
  out.u16(entry.size).u32(narrow(entry.messages.bytes)).u32(narrow(entry.weight));
  out.u32(narrow(entry.stored_weight)).u8(entry.has_large_body ? 1 : 0);
  write_time(out, entry.newest);
  if (entry.removed.any()) write_bits(out, entry.removed);
}

routing::LogEntry decode_log_entry(std::string_view key, std::string_view value) {
  amqp::Reader in_key{key};
  in_key.bytes(sizeof(Tag) + sizeof(HostId) + sizeof(routing::QueueId));
  amqp::Reader in{value};
  routing::LogEntry entry{read_quantity(in_key), in.u16(), {0, in.u32()}, in.u32(), in.u32()};
  entry.has_large_body = read_flag(in);
  entry.newest = read_time(in);
  if (!in.at_end()) entry.removed = read_bits(in);
  entry.messages.count = entry.size - entry.removed.count();
  if (!in_key.complete() || entry.size > routing::max_chunk_messages ||
      (entry.removed >> entry.size).any() || entry.messages.count == 0) {
    in.fail();
  }
  require_complete(in, "entry of a stream's index");
  return entry;
}

void apply_log_entry(const routing::LogEntry& entry, std::span<routing::Slot> chunk) {
  routing::Tally messages;
  std::uint64_t weight = 0;
  bool has_large_body = false;
  for (std::size_t index = 0; index < chunk.size(); ++index) {
    routing::Slot& slot = chunk[index];
    if (entry.removed[index]) slot = {.state = routing::SlotState::settled};
    if (!slot.message) continue;
    messages += slot.tally();
    weight += routing::weight_of(*slot.message);
    has_large_body = has_large_body || slot.message->large_body() != nullptr;
  }
  if (chunk.size() != entry.size || messages != entry.messages || weight != entry.weight ||
      has_large_body != entry.has_large_body) {
    throw DamageError("a stream's index disagrees with its messages");
  }
}

void encode(amqp::Writer& out, const routing::LogPlace& place) {
  out.u64(place.offset).u8(place.index).u32(place.body_size).u32(place.weight);
}

routing::LogPlace decode_log_place(std::string_view value) {
  amqp::Reader in{value};
  const routing::LogPlace place{read_quantity(in), in.u8(), in.u32(), in.u32()};
  if (place.index > place.offset) in.fail();
  require_complete(in, "compaction key");
  return place;
}

void encode(amqp::Writer& out, const routing::CursorRecord& cursor) {
  out.u64(static_cast<std::uint64_t>(cursor.queue)).short_string(cursor.name);
  out.u64(cursor.position).u64(cursor.delivery_mark);
}

routing::CursorRecord decode_cursor(std::string_view value) {
  amqp::Reader in{value};
  routing::CursorRecord cursor{routing::QueueId{in.u64()}, std::string{in.short_string()},
                               read_quantity(in), read_quantity(in)};
  require_complete(in, "cursor");
  return cursor;
}

}  // namespace storage
