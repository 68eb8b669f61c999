#include "storage/batch_builder.hpp"

#include "storage/records.hpp"
#include "storage/stream_records.hpp"

namespace storage {
namespace {

// A write is copied twice, into the batch and the write buffer. So more new bodies than this go
// ahead of their batch, in writes of about this size.
constexpr std::size_t most_body_bytes_at_once = 2 * routing::mib;

}  // namespace

std::uint64_t read_number(const Database& database, std::string_view key) {
  std::uint64_t number = 0;
  Database::View{database}.get(key, [&](std::string_view value) { number = decode_number(value); });
  return number;
}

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
  add_bodies();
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
    hold_body(Key{Tag::body_reference, host, change.key}, first);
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
  if (!change.has_large_body) return;

  const Key reference{Tag::body_reference, host, change.key};
  const auto fresh = new_references_.find(reference.view());
  release_body(reference,
               fresh != new_references_.end() ? fresh->second : read_number(database_, reference));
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
  put(log_entry_key(host, change.queue, change.entry.first), change.entry);
}

void BatchBuilder::apply(HostId host, const routing::DeleteLogEntry& change) {
  const routing::LogEntry& entry = change.entry;
  batch_.erase(log_entry_key(host, change.queue, entry.first));
  apply(host, routing::DeleteChunk{.key = {change.queue, routing::stream_lane, entry.first},
                                   .has_large_body = entry.has_large_body});
  if (!entry.has_large_body) note_freed(entry.stored_weight);
}

// A stream loses a little all the time, so this asks for a compaction only once that would free
// as much as it copies.
void BatchBuilder::note_freed(std::uint64_t bytes) { database_.note_erased_table_bytes(bytes / 8); }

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

void BatchBuilder::hold_body(std::string_view reference_key, const amqp::MessageRef& message) {
  std::atomic<BodyId>& id = message->large_body()->stored_as;
  if (id == 0) {
    id = ++last_body_id_;
    bodies_.try_emplace(id);
  }
  // A repair brings bodies that got their ids in another store.
  last_body_id_ = std::max(last_body_id_, id.load());
  Holders& holders = holders_of(id);
  ++holders.after;
  holders.source = message;
  holders.body_size = message->body().size();
  put_number(reference_key, id);
  new_references_.emplace(reference_key, id);
}

void BatchBuilder::release_body(std::string_view reference_key, BodyId body) {
  Holders& holders = holders_of(body);
  if (holders.after == 0) throw DamageError("a stored reference to a large body is damaged");
  --holders.after;
  batch_.erase(reference_key);
}

BatchBuilder::Holders& BatchBuilder::holders_of(BodyId body) {
  const auto [entry, is_new] = bodies_.try_emplace(body);
  Holders& holders = entry->second;
  if (!is_new) return holders;
  Database::View{database_}.get(body_key(Tag::body_holders, body), [&](std::string_view value) {
    amqp::Reader in{value};
    holders.before = holders.after = in.u64();
    holders.body_size = in.u64();
    require_complete(in, "count of a large body's holders");
  });
  return holders;
}

// Only the batch's net effect counts, so a dead letter's body moves without being written again.
void BatchBuilder::add_bodies() {
  std::vector<BodyId> ahead;
  std::size_t new_bytes = 0;
  for (const auto& [id, holders] : bodies_) {
    if (holders.after == holders.before) continue;
    if (holders.after == 0) {
      erase_body(id, holders.body_size);
      batch_.erase(body_key(Tag::body_holders, id));
      continue;
    }
    batch_.put(body_key(Tag::body_holders, id),
               amqp::Writer{}.u64(holders.after).u64(holders.body_size).view());
    if (holders.before > 0) continue;
    new_bytes += holders.body_size;
    if (new_bytes > most_body_bytes_at_once) {
      ahead.push_back(id);
      continue;
    }
    for (std::size_t offset = 0; offset < holders.body_size; offset += body_piece_size) {
      batch_.put(body_piece_key(id, offset),
                 holders.source->body().substr(offset, body_piece_size));
    }
  }
  if (new_bytes > 0) put_number(Key{Tag::last_body_id}, last_body_id_);
  write_ahead(ahead);
  bodies_.clear();
  new_references_.clear();
}

// Each body is marked unfinished until the batch that holds it is written. That batch's sync
// covers these writes too, and recovery replays no write without all before it.
void BatchBuilder::write_ahead(std::span<const BodyId> bodies) {
  if (bodies.empty()) return;
  Batch pieces;
  for (const BodyId id : bodies) {
    const std::string_view bytes = bodies_.at(id).source->body();
    pieces.put(body_key(Tag::unfinished_body, id), amqp::Writer{}.u64(bytes.size()).view());
    batch_.erase(body_key(Tag::unfinished_body, id));
    for (std::size_t offset = 0; offset < bytes.size(); offset += body_piece_size) {
      pieces.put(body_piece_key(id, offset), bytes.substr(offset, body_piece_size));
      if (pieces.bytes() < most_body_bytes_at_once) continue;
      database_.write(pieces, /*sync=*/false);
      pieces.clear();
    }
  }
  if (!pieces.empty()) database_.write(pieces, /*sync=*/false);
}

void BatchBuilder::erase_body(BodyId body, std::uint64_t size) {
  for (std::size_t offset = 0; offset < size; offset += body_piece_size) {
    batch_.erase(body_piece_key(body, offset));
  }
  database_.note_garbage(size);
}

void BatchBuilder::erase_unfinished_bodies() {
  const Key prefix{Tag::unfinished_body};
  Database::View{database_}.scan(
      prefix, past(prefix), [&](std::string_view key, std::string_view value) {
        erase_body(decode_number(key.substr(sizeof(Tag))), decode_number(value));
        batch_.erase(key);
        return true;
      });
  write(/*sync=*/false);
}

}  // namespace storage
