#pragma once

#include <array>
#include <string>
#include <string_view>

#include "amqp/wire.hpp"
#include "routing/changes.hpp"
#include "routing/reads.hpp"
#include "storage/types.hpp"

// The key layout, which docs/storage.md specifies. Numbers are big-endian, so keys sort by them.
namespace storage {

enum class Tag : std::uint8_t {
  applied = 'A',
  binding = 'B',
  commit_number = 'C',
  exchange = 'E',
  group = 'G',
  last_queue_id = 'I',
  seen_summary = 'K',
  lane = 'L',
  last_body_id = 'N',
  cursor = 'P',
  queue = 'Q',
  record = 'R',
  discard = 'S',
  stream = 'T',
  unfinished_body = 'U',
  body = 'b',
  chunk = 'c',
  deadline = 'd',
  stream_index = 'i',
  seen_key = 'k',
  latest = 'l',
  body_holders = 'n',
  body_reference = 'r',
};

// A key made of numbers alone, which needs no allocation.
class Key {
 public:
  explicit Key(Tag tag) { add(static_cast<std::uint8_t>(tag)); }
  Key(Tag tag, HostId host) : Key(tag) { add(static_cast<std::uint32_t>(host)); }
  Key(Tag tag, HostId host, routing::QueueId queue) : Key(tag, host) {
    add(static_cast<std::uint64_t>(queue));
  }
  Key(Tag tag, HostId host, const routing::ChunkKey& chunk) : Key(tag, host, chunk.queue) {
    add(chunk.lane).add(chunk.first);
  }

  template <std::unsigned_integral T>
  Key& add(T number) {
    amqp::store(bytes_.data() + size_, number);
    size_ += sizeof number;
    return *this;
  }
  std::string_view view() const { return {bytes_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  std::array<char, 32> bytes_{};
  std::size_t size_ = 0;
};

// The first key after all that start with `prefix`.
std::string past(std::string_view prefix);

// A chunk's state follows it in key order.
inline Key chunk_state_key(HostId host, const routing::ChunkKey& chunk) {
  return Key{Tag::chunk, host, chunk}.add(std::uint8_t{1});
}
inline Key body_key(Tag tag, BodyId body) { return Key{tag}.add(body); }
// A large body is stored in pieces, so that neither writing nor reading it needs a whole copy.
inline constexpr std::size_t body_piece_size = routing::mib;

inline Key body_piece_key(BodyId body, std::size_t offset) {
  return body_key(Tag::body, body).add(static_cast<std::uint32_t>(offset / body_piece_size));
}

// What the entries of one deadline index start with.
inline Key deadline_prefix(HostId host, routing::QueueId queue, routing::Shelf shelf) {
  return Key{Tag::deadline, host, queue}.add(static_cast<std::uint8_t>(shelf));
}
Key deadline_key(Key prefix, routing::DeadlineKey entry);
inline Key deadline_key(HostId host, routing::QueueId queue, routing::DeadlineKey entry) {
  return deadline_key(deadline_prefix(host, queue, routing::shelf_of(entry.lane)), entry);
}
inline Key group_key(HostId host, routing::QueueId queue, routing::GroupId group) {
  return Key{Tag::group, host, queue}.add(group);
}
// A deduplication key's own text follows this.
inline Key generation_prefix(HostId host, routing::QueueId queue, routing::Sequence generation) {
  return Key{Tag::seen_key, host, queue}.add(generation);
}
inline Key stream_index_key(HostId host, routing::QueueId queue, routing::Offset first) {
  return Key{Tag::stream_index, host, queue}.add(first);
}
// For a cursor's name, and a compaction key.
inline std::string text_key(Tag tag, HostId host, routing::QueueId queue, std::string_view text) {
  return std::string{Key{tag, host, queue}.view()}.append(text);
}
Key discard_key(HostId host, const routing::Discard& discard);
std::string exchange_key(HostId host, std::string_view name);
std::string binding_key(HostId host, const routing::BindingDefinition& binding);

struct ParsedChunkKey {
  routing::ChunkKey chunk;
  bool is_state = false;
};
struct ParsedDiscard {
  HostId host{};
  routing::Discard discard;
};

// Each throws DamageError if the key is malformed.
ParsedChunkKey parse_chunk_key(std::string_view key);
routing::DeadlineKey parse_deadline_key(std::string_view key);
ParsedDiscard parse_discard_key(std::string_view key);
routing::BindingDefinition parse_binding_key(std::string_view key);

// Fails the reader if the table is malformed.
amqp::FieldTable read_table(amqp::Reader& in);
// Throws DamageError unless `in` has read exactly all of a sound `what`.
void require_complete(const amqp::Reader& in, std::string_view what);

}  // namespace storage
