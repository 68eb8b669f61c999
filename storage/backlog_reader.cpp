#include "storage/backlog_reader.hpp"

#include <algorithm>
#include <cstring>
#include <list>

#include "storage/keys.hpp"
#include "storage/records.hpp"
#include "storage/stream_reader.hpp"

namespace storage {
namespace {

using routing::DeadlineKey;
using routing::LoadedChunk;
using routing::Page;

// A large body that has its addresses but no memory yet, since nothing has been written there.
struct Unfilled {
  routing::Sequence first;
  BodyId id;
  std::span<char> body;
  amqp::MessageRef message;
};

// Adds one space's chunks to a page. Each space may fill the page's size, and where the first
// had to stop, the second stops too.
class SpaceReader final : public StreamSource {
 public:
  SpaceReader(const Database& database, routing::Space space, HostId host, Page& page)
      : view_(database), space_(space), host_(host), queue_(page.read.queue), page_(page) {}

  void read(const routing::ReadRange& asked) {
    page_.reached = read_chunks(asked.lane, {asked.range.from, page_.reached}, true);
  }

  void read(const routing::ReadDue& asked) {
    const Key prefix = deadline_prefix(host_, queue_, asked.shelf);
    view_.scan(deadline_key(prefix, asked.from), deadline_key(prefix, page_.next_due),
               [&](std::string_view key, std::string_view) {
                 const DeadlineKey entry = parse_deadline_key(key);
                 if (entry.deadline > asked.through || is_full()) {
                   page_.next_due = entry;
                   return false;
                 }
                 if (!std::ranges::binary_search(asked.in_memory,
                                                 routing::Position{entry.lane, entry.first})) {
                   read_chunks(entry.lane, {entry.first, entry.first + 1}, false);
                 }
                 return true;
               });
  }

  void read(const routing::ReadSeen& asked) {
    const std::vector<std::string>& texts = *asked.keys;
    page_.seen_at.resize(texts.size());
    std::vector<std::string> keys(texts.size());
    for (auto generation = asked.generations.from; generation < asked.generations.to;
         ++generation) {
      const Key prefix = generation_prefix(host_, queue_, generation);
      for (std::size_t index = 0; index < keys.size(); ++index) {
        keys[index].assign(prefix).append(texts[index]);
      }
      view_.get_each(keys, [&](std::size_t index, std::string_view value) {
        page_.seen_at[index].in(space_) = decode_time(value);
      });
    }
  }

  void read(const routing::ReadLog& asked) { read_stream(*this, host_, asked, page_); }
  void read(const routing::ReadLatest& asked) { read_latest(*this, host_, asked, page_); }

  void scan(std::string_view from, std::string_view to, const Visit& visit) const override {
    view_.scan(from, to, visit);
  }
  void get_each(std::span<const std::string> keys, const Use& use) const override {
    view_.get_each(keys, use);
  }
  std::vector<routing::Slot> decode(routing::Sequence first, std::string_view value) override {
    std::optional<Unfilled> large;
    const auto put_off = [&](BodyId id, std::span<char> into) { large = {first, id, into}; };
    std::vector<routing::Slot> slots = decode_chunk(value, put_off);
    if (!large) return slots;
    if (slots.size() != 1) throw DamageError("a stored chunk of messages is damaged");
    large->message = slots.front().message;
    unfilled_.push_back(std::move(*large));
    return slots;
  }

  // Calls `visit` with each message that is still in the page and lacks its large body.
  void visit_unfilled(auto visit) const {
    for (const Unfilled& one : unfilled_) {
      if (one.first < page_.reached || std::holds_alternative<routing::ReadDue>(page_.read.what)) {
        visit(one);
      }
    }
  }

  void fill(const Unfilled& message) const { load_body(message.id, message.body); }

 private:
  bool is_full() const { return bytes_ > page_.read.max_bytes; }

  // Returns how far it came.
  routing::Sequence read_chunks(routing::LaneId lane, routing::SequenceRange range, bool may_stop) {
    view_.scan(Key{Tag::chunk, host_, {queue_, lane, range.from}},
               Key{Tag::chunk, host_, {queue_, lane, range.to}},
               [&](std::string_view key, std::string_view value) {
                 const auto [chunk, is_state] = parse_chunk_key(key);
                 if (is_state) {
                   add_state(chunk, value);
                 } else if (may_stop && is_full()) {
                   range.to = chunk.first;
                   return false;
                 } else {
                   add_chunk(chunk, value);
                 }
                 return true;
               });
    return range.to;
  }

  void add_chunk(const routing::ChunkKey& key, std::string_view value) {
    const LoadedChunk& chunk =
        page_.chunks.emplace_back(LoadedChunk{space_, key, decode(key.first, value), false});
    for (const routing::Slot& slot : chunk.slots) {
      bytes_ += sizeof slot + (slot.message ? slot.message->footprint() : 0);
    }
  }

  void add_state(const routing::ChunkKey& key, std::string_view value) {
    if (page_.chunks.empty() || page_.chunks.back().key != key) {
      throw DamageError("a stored chunk of messages is missing, though its state is there");
    }
    apply_chunk_state(value, page_.chunks.back().slots);
    page_.chunks.back().has_state = true;
  }

  void load_body(BodyId id, std::span<char> into) const {
    for (std::size_t offset = 0; offset < into.size(); offset += body_piece_size) {
      bool whole = false;
      view_.get(body_piece_key(id, offset), [&](std::string_view bytes) {
        whole = bytes.size() == std::min(body_piece_size, into.size() - offset);
        if (whole) std::memcpy(into.data() + offset, bytes.data(), bytes.size());
      });
      if (!whole) throw DamageError(fmt::format("the stored body {} is missing or damaged", id));
    }
  }

  Database::View view_;
  routing::Space space_;
  HostId host_;
  routing::QueueId queue_;
  Page& page_;
  std::size_t bytes_ = 0;
  std::vector<Unfilled> unfilled_;
};

// Claims the memory for a page's large bodies all at once, and only then reads them.
void fill_bodies(const std::list<SpaceReader>& readers, routing::Allowances& allowances) {
  std::size_t total = 0;
  for (const SpaceReader& reader : readers) {
    reader.visit_unfilled([&](const Unfilled& one) { total += one.body.size(); });
  }
  if (total == 0) return;
  routing::Allowance::Claim claim{allowances.bodies};
  // A body from before the limit was lowered must still be delivered.
  if (!claim.try_set(std::min(total, allowances.largest_body))) throw NoRoom{};
  for (const SpaceReader& reader : readers) {
    reader.visit_unfilled([&](const Unfilled& one) {
      routing::Allowance::Claim part{allowances.bodies};
      part.set(one.body.size());
      claim.set(claim.bytes() - std::min(claim.bytes(), part.bytes()));
      attach(std::move(part), *one.message);
      reader.fill(one);
    });
  }
}

}  // namespace

Page read_page(const Database& durable, const Database* spill, HostId host,
               const routing::Read& read, routing::Allowances& allowances) {
  Page page{read, {}, 0, {}};
  const auto* const range = std::get_if<routing::ReadRange>(&read.what);
  if (range != nullptr) page.reached = range->range.to;

  std::list<SpaceReader> readers;
  const auto read_space = [&](const Database& database, routing::Space space) {
    SpaceReader& reader = readers.emplace_back(database, space, host, page);
    std::visit([&](const auto& asked) { reader.read(asked); }, read.what);
  };
  read_space(durable, routing::Space::durable);
  // A stream has nothing in the other space.
  if (spill != nullptr && !read.is_for_stream()) read_space(*spill, routing::Space::spill);

  // What lies beyond would take memory from the messages that come before it.
  if (range != nullptr) {
    std::erase_if(page.chunks,
                  [&](const LoadedChunk& chunk) { return chunk.key.first >= page.reached; });
  }
  const auto* const log = std::get_if<routing::ReadLog>(&read.what);
  if (log == nullptr || log->detail == routing::ReadLog::Detail::messages) {
    fill_bodies(readers, allowances);
  }
  return page;
}

}  // namespace storage
