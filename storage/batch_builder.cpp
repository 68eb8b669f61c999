#include "storage/batch_builder.hpp"

#include "storage/records.hpp"
#include "storage/stream_records.hpp"

namespace storage {

template <typename Value>
void BatchBuilder::put(std::string_view key, const Value& value) {
  value_.clear();
  encode(value_, value);
  batch_.put(key, value_.view());
}

void BatchBuilder::put_number(std::string_view key, std::uint64_t number) { put(key, number); }

void BatchBuilder::add(HostId host, const routing::Change& change) {
  std::visit([&](const auto& one) { apply(host, one); }, change);
}

void BatchBuilder::write(bool sync) {
  bodies_.finish_batch();
  if (batch_.empty()) return;
  database_.write(batch_, sync);
  batch_.clear();
}

void BatchBuilder::apply(HostId host, const routing::PutExchange& change) {
  put(exchange_key(host, change.exchange.name), change.exchange);
}

void BatchBuilder::apply(HostId host, const routing::DeleteExchange& change) {
  batch_.erase(exchange_key(host, change.name));
}

void BatchBuilder::apply(HostId host, const routing::PutQueue& change) {
  put(Key{Tag::queue, host, change.queue.id}, change.queue);
  put_number(Key{Tag::last_queue_id, host}, static_cast<std::uint64_t>(change.queue.id));
}

void BatchBuilder::apply(HostId host, const routing::DeleteQueue& change) {
  batch_.erase(Key{Tag::queue, host, change.queue});
}

void BatchBuilder::apply(HostId host, const routing::PutBinding& change) {
  batch_.put(binding_key(host, change.binding), {});
}

void BatchBuilder::apply(HostId host, const routing::DeleteBinding& change) {
  batch_.erase(binding_key(host, change.binding));
}

void BatchBuilder::apply(HostId host, const routing::PutLane& change) {
  put(Key{Tag::lane, host, change.summary.queue}.add(change.summary.lane), change.summary);
}

void BatchBuilder::apply(HostId host, const routing::DeleteLane& change) {
  batch_.erase(Key{Tag::lane, host, change.queue}.add(change.lane));
}

void BatchBuilder::apply(HostId host, const routing::PutChunk& change) {
  if (const amqp::MessageRef& first = change.slots.front().message;
      first && first->large_body() != nullptr) {
    bodies_.hold(Key{Tag::body_reference, host, change.key}, first);
  }
  put(Key{Tag::chunk, host, change.key}, std::span{change.slots});
  if (change.replaced_bytes > 0) note_freed(change.replaced_bytes);
}

void BatchBuilder::apply(HostId host, const routing::PutChunkState& change) {
  put(chunk_state_key(host, change.key), change);
}

void BatchBuilder::apply(HostId host, const routing::DeleteChunk& change) {
  batch_.erase(Key{Tag::chunk, host, change.key});
  if (change.has_state) batch_.erase(chunk_state_key(host, change.key));
  if (change.has_large_body) bodies_.release(Key{Tag::body_reference, host, change.key});
}

void BatchBuilder::apply(HostId host, const routing::MoveDeadline& change) {
  const auto key_at = [&](routing::WallTime deadline) {
    return deadline_key(host, change.key.queue, {deadline, change.key.lane, change.key.first});
  };
  if (change.from != routing::never) batch_.erase(key_at(change.from));
  if (change.to != routing::never) batch_.put(key_at(change.to), {});
}

void BatchBuilder::apply(HostId host, const routing::Discard& change) {
  batch_.put(discard_key(host, change), {});
}

void BatchBuilder::apply(HostId host, const routing::PutSeenSummary& change) {
  put(Key{Tag::seen_summary, host, change.summary.queue}, change.summary);
}

void BatchBuilder::apply(HostId host, const routing::DeleteSeenSummary& change) {
  batch_.erase(Key{Tag::seen_summary, host, change.queue});
}

void BatchBuilder::apply(HostId host, const routing::PutSeenKeys& change) {
  const Key prefix = generation_prefix(host, change.queue, change.generation);
  std::string key;
  for (const auto& [text, seen_at] : change.keys) put(key.assign(prefix).append(text), seen_at);
}

void BatchBuilder::apply(HostId host, const routing::PutGroup& change) {
  put(group_key(host, change.group.queue, change.group.id), change.group);
}

void BatchBuilder::apply(HostId host, const routing::DeleteGroup& change) {
  batch_.erase(group_key(host, change.queue, change.id));
}

void BatchBuilder::apply(HostId host, const routing::PutStream& change) {
  put(Key{Tag::stream, host, change.summary.queue}, change.summary);
}

void BatchBuilder::apply(HostId host, const routing::DeleteStream& change) {
  batch_.erase(Key{Tag::stream, host, change.queue});
}

void BatchBuilder::apply(HostId host, const routing::PutLogEntry& change) {
  put(stream_index_key(host, change.queue, change.entry.first), change.entry);
}

void BatchBuilder::apply(HostId host, const routing::DeleteLogEntry& change) {
  const routing::LogEntry& entry = change.entry;
  batch_.erase(stream_index_key(host, change.queue, entry.first));
  apply(host, routing::DeleteChunk{.key = {change.queue, routing::stream_lane, entry.first},
                                   .has_large_body = entry.has_large_body});
  if (!entry.has_large_body) note_freed(entry.stored_weight);
}

// A stream loses a little all the time, so this asks for a compaction only once that would free
// as much as it copies.
void BatchBuilder::note_freed(std::uint64_t bytes) {
  database_.reclaimer().note_erased_table_bytes(bytes / 8);
}

void BatchBuilder::apply(HostId host, const routing::PutCursor& change) {
  put(text_key(Tag::cursor, host, change.cursor.queue, change.cursor.name), change.cursor);
}

void BatchBuilder::apply(HostId host, const routing::DeleteCursor& change) {
  batch_.erase(text_key(Tag::cursor, host, change.queue, change.name));
}

void BatchBuilder::apply(HostId host, const routing::SetLatest& change) {
  for (const auto& [text, place] : change.keys) {
    const std::string key = text_key(Tag::latest, host, change.queue, text);
    place ? put(key, *place) : batch_.erase(key);
  }
}

void BatchBuilder::apply(HostId host, const routing::ForgetHost& /*change*/) {
  batch_.erase(Key{Tag::last_queue_id, host});
}

void BatchBuilder::apply(HostId /*host*/, const routing::SetRecord& change) {
  const std::string key = std::string{Key{Tag::record}.view()} + change.key;
  change.value ? batch_.put(key, *change.value) : batch_.erase(key);
}

}  // namespace storage
