#include "storage/large_bodies.hpp"

#include "storage/keys.hpp"
#include "storage/records.hpp"

namespace storage {
namespace {

// A write is copied twice, into the batch and the write buffer. So more new bodies than this go
// ahead of their batch, in writes of about this size.
constexpr std::size_t most_body_bytes_at_once = 2 * routing::mib;

}  // namespace

void LargeBodies::hold(std::string_view reference_key, const amqp::MessageRef& message) {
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
  batch_.put(reference_key, amqp::Writer{}.u64(id).view());
  new_references_.emplace(reference_key, id);
}

void LargeBodies::release(std::string_view reference_key, BodyId body) {
  Holders& holders = holders_of(body);
  if (holders.after == 0) throw DamageError("a stored reference to a large body is damaged");
  --holders.after;
  batch_.erase(reference_key);
}

void LargeBodies::release(std::string_view reference_key) {
  const auto fresh = new_references_.find(reference_key);
  release(reference_key,
          fresh != new_references_.end() ? fresh->second : read_number(database_, reference_key));
}

LargeBodies::Holders& LargeBodies::holders_of(BodyId body) {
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
void LargeBodies::finish_batch() {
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
  if (new_bytes > 0) batch_.put(Key{Tag::last_body_id}, amqp::Writer{}.u64(last_body_id_).view());
  write_ahead(ahead);
  bodies_.clear();
  new_references_.clear();
}

// Each body is marked unfinished until the batch that holds it is written. That batch's sync
// covers these writes too, and recovery replays no write without all before it.
void LargeBodies::write_ahead(std::span<const BodyId> bodies) {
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

void LargeBodies::erase_body(BodyId body, std::uint64_t size) {
  for (std::size_t offset = 0; offset < size; offset += body_piece_size) {
    batch_.erase(body_piece_key(body, offset));
  }
  database_.reclaimer().note_garbage(size);
}

void LargeBodies::erase_unfinished() {
  const Key prefix{Tag::unfinished_body};
  Database::View{database_}.scan(
      prefix, past(prefix), [&](std::string_view key, std::string_view value) {
        erase_body(decode_number(key.substr(sizeof(Tag))), decode_number(value));
        batch_.erase(key);
        return true;
      });
}

}  // namespace storage
