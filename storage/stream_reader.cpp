#include "storage/stream_reader.hpp"

#include <set>

#include "storage/keys.hpp"
#include "storage/stream_records.hpp"

namespace storage {
namespace {

using routing::LogChunk;
using routing::LogEntry;
using routing::Offset;
using routing::SequenceRange;

// One stream's index.
struct LogIndex {
  // Visits the entries that start in `range`, while `visit` returns true.
  void scan(SequenceRange range, auto visit) const {
    source.scan(stream_index_key(host, queue, range.from), stream_index_key(host, queue, range.to),
                [&](std::string_view key, std::string_view value) {
                  return visit(decode_log_entry(key, value));
                });
  }

  // Moves `range.from` on to where no chunk is all older than `since`.
  Offset search(SequenceRange range, routing::WallTime since) const {
    while (range.from < range.to) {
      const Offset middle = range.from + (range.to - range.from) / 2;
      std::optional<LogEntry> found;
      scan({middle, range.to}, [&](const LogEntry& entry) {
        found = entry;
        return false;
      });
      found&& found->newest < since ? range.from = found->end() : range.to = middle;
    }
    return range.from;
  }

  const StreamSource& source;
  HostId host;
  routing::QueueId queue;
};

// About what it takes in memory.
std::size_t cost_of(const LogEntry& entry, routing::ReadLog::Detail detail) {
  if (detail == routing::ReadLog::Detail::entries) return sizeof(LogChunk);
  return sizeof(LogChunk) + entry.stored_weight + entry.size * sizeof(routing::Slot) +
         entry.messages.count * sizeof(amqp::Message);
}

void read_messages(StreamSource& source, HostId host, routing::Page& page) {
  const auto key_at = [&](Offset first) {
    return Key{Tag::chunk, host, {page.read.queue, routing::stream_lane, first}};
  };
  std::size_t count = 0;
  std::size_t bytes = 0;
  bool is_full = false;
  source.scan(key_at(page.log.front().entry.first), key_at(page.log.back().entry.first + 1),
              [&](std::string_view key, std::string_view value) {
                LogChunk& chunk = page.log[count];
                if (key != key_at(chunk.entry.first).view()) return false;
                chunk.slots = source.decode(chunk.entry.first, value);
                apply_log_entry(chunk.entry, chunk.slots);
                // The weight leaves out the routing keys and the notes.
                for (const routing::Slot& slot : chunk.slots) {
                  bytes += slot.message ? slot.message->footprint() : 0;
                }
                is_full = ++count == page.log.size() || bytes > page.read.max_bytes;
                return !is_full;
              });
  if (!is_full) throw DamageError("a stream's index disagrees with its chunks");
  if (count == page.log.size()) return;
  page.reached = page.log[count].entry.first;
  page.log.resize(count);
}

}  // namespace

void read_stream(StreamSource& source, HostId host, const routing::ReadLog& asked,
                 routing::Page& page) {
  const LogIndex index{source, host, page.read.queue};
  // The chunk with the first offset may start before it.
  SequenceRange starts{
      asked.range.from - std::min<Offset>(asked.range.from, routing::max_chunk_messages - 1),
      asked.range.to};
  if (asked.since != routing::overdue) starts.from = index.search(starts, asked.since);

  page.reached = asked.range.to;
  std::size_t bytes = 0;
  index.scan(starts, [&](const LogEntry& entry) {
    if (entry.end() <= asked.range.from) return true;
    if (!page.log.empty() && entry.first < page.log.back().entry.end()) {
      throw DamageError("two chunks of a stream overlap");
    }
    if (bytes > page.read.max_bytes) {
      page.reached = entry.first;
      return false;
    }
    bytes += cost_of(entry, asked.detail);
    page.log.push_back({entry});
    page.reached = std::max(page.reached, entry.end());
    return true;
  });
  if (!page.log.empty() && asked.detail != routing::ReadLog::Detail::entries) {
    read_messages(source, host, page);
  }
}

void read_latest(const StreamSource& source, HostId host, const routing::ReadLatest& asked,
                 routing::Page& page) {
  std::vector<std::string> keys;
  for (const std::string& text : *asked.keys) {
    keys.push_back(text_key(Tag::latest, host, page.read.queue, text));
  }
  page.latest.resize(keys.size());
  std::set<Offset> chunks;
  source.get_each(keys, [&](std::size_t index, std::string_view value) {
    chunks.insert(page.latest[index].emplace(decode_log_place(value)).chunk());
  });

  keys.clear();
  for (const Offset first : chunks)
    keys.emplace_back(stream_index_key(host, page.read.queue, first));
  source.get_each(keys, [&](std::size_t index, std::string_view value) {
    page.log.push_back({decode_log_entry(keys[index], value)});
  });
}

}  // namespace storage
