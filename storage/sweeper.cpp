#include "storage/sweeper.hpp"

#include <algorithm>
#include <vector>

#include "storage/records.hpp"

namespace storage {
namespace {

constexpr std::size_t keys_per_slice = 512;
// Fewer keys than this are deleted by name, so that deleting many small queues piles up no ranges.
constexpr std::size_t least_chunks_for_range = 32;
constexpr std::size_t least_small_keys_for_range = 2048;

Key key_at(Tag tag, const ParsedDiscard& job, routing::Sequence sequence) {
  return {tag, job.host, {job.discard.queue, job.discard.lane, sequence}};
}

}  // namespace

Sweeper::Sweeper(Database& database, BatchBuilder& builder)
    : database_(database), builder_(builder) {
  const Key prefix{Tag::discard};
  Database::View{database}.scan(prefix, past(prefix), [&](std::string_view key, std::string_view) {
    waiting_.push_back(parse_discard_key(key));
    return true;
  });
}

void Sweeper::step() {
  const ParsedDiscard& job = waiting_.front();
  if (job.discard.lane == routing::seen_keys_lane) {
    sweep_seen_keys(job);
    finish(job);
  } else if (stage_ == Stage::indexes) {
    if (sweep_indexes(job)) stage_ = Stage::chunks;
  } else if (stage_ == Stage::chunks) {
    sweep_chunks(job);
    stage_ = Stage::bodies;
  } else if (sweep_bodies(job)) {
    finish(job);
  }
  builder_.write(/*sync=*/false);
}

void Sweeper::finish(const ParsedDiscard& job) {
  builder_.batch().erase(discard_key(job.host, job.discard));
  waiting_.pop_front();
  stage_ = unindexed_ > 1 ? Stage::chunks : Stage::indexes;
  if (unindexed_ > 0) --unindexed_;
}

void Sweeper::sweep_seen_keys(const ParsedDiscard& job) {
  erase_small_keys(generation_prefix(job.host, job.discard.queue, job.discard.range.from),
                   generation_prefix(job.host, job.discard.queue, job.discard.range.to));
}

void Sweeper::erase_small_keys(std::string_view from, std::string_view to) {
  const std::uint64_t bytes = database_.reclaimer().table_bytes_between(from, to);
  if (erase(from, to, least_small_keys_for_range))
    database_.reclaimer().note_erased_table_bytes(bytes);
}

// A stream is discarded only whole.
bool Sweeper::sweep_indexes(const ParsedDiscard& job) {
  const routing::Discard& discard = job.discard;
  if (discard.lane != routing::stream_lane) return sweep_deadlines(job);
  erase_small_keys(stream_index_key(job.host, discard.queue, discard.range.from),
                   stream_index_key(job.host, discard.queue, discard.range.to));
  const Key latest{Tag::latest, job.host, discard.queue};
  erase_small_keys(latest, past(latest));
  return true;
}

// A shelf's lanes share one index, so one pass serves all its discards that wait in a row.
bool Sweeper::sweep_deadlines(const ParsedDiscard& job) {
  const routing::Shelf shelf = routing::shelf_of(job.discard.lane);
  if (resume_from_.empty()) {
    in_pass_.clear();
    for (const auto& [host, next] : waiting_) {
      if (host != job.host || next.queue != job.discard.queue ||
          !routing::is_known_lane(next.lane) || routing::shelf_of(next.lane) != shelf) {
        break;
      }
      in_pass_.emplace(next.lane, next.range);
    }
    unindexed_ = in_pass_.size();
  }
  const Key prefix = deadline_prefix(job.host, job.discard.queue, shelf);
  return scan_slice(prefix, past(prefix), [&](std::string_view key, std::string_view) {
    const routing::DeadlineKey entry = parse_deadline_key(key);
    const auto [first, last] = in_pass_.equal_range(entry.lane);
    const auto has_it = [&](const auto& one) {
      return one.second.from <= entry.first && entry.first < one.second.to;
    };
    if (std::any_of(first, last, has_it)) builder_.batch().erase(key);
  });
}

void Sweeper::sweep_chunks(const ParsedDiscard& job) {
  if (erase(key_at(Tag::chunk, job, job.discard.range.from),
            key_at(Tag::chunk, job, job.discard.range.to), least_chunks_for_range)) {
    database_.reclaimer().note_erased_range();
  }
}

// True if it took a range.
bool Sweeper::erase(std::string_view from, std::string_view to, std::size_t least_for_range) {
  std::vector<std::string> keys;
  bool has_all_keys = false;
  try {
    Database::View{database_}.scan(from, to, [&](std::string_view key, std::string_view value) {
      keys.emplace_back(key);
      database_.reclaimer().note_garbage(value.size());
      return keys.size() < least_for_range;
    });
    has_all_keys = keys.size() < least_for_range;
  } catch (const DamageError&) {
    // Purging a damaged queue is how an operator is rid of it, and a range needs no reading.
    has_all_keys = false;
  }
  if (has_all_keys) {
    for (const std::string& key : keys) builder_.batch().erase(key);
    return false;
  }
  builder_.batch().erase_range(from, to);
  builder_.write(/*sync=*/false);
  return true;
}

bool Sweeper::sweep_bodies(const ParsedDiscard& job) {
  return scan_slice(key_at(Tag::body_reference, job, job.discard.range.from),
                    key_at(Tag::body_reference, job, job.discard.range.to),
                    [&](std::string_view key, std::string_view value) {
                      builder_.bodies().release(key, decode_number(value));
                    });
}

// Visits the next slice of a range. True if that was its last.
bool Sweeper::scan_slice(std::string_view from, std::string_view to,
                         const std::function<void(std::string_view, std::string_view)>& visit) {
  const std::string start = std::max(std::exchange(resume_from_, {}), std::string{from});
  std::size_t visited = 0;
  Database::View{database_}.scan(start, to, [&](std::string_view key, std::string_view value) {
    if (visited++ == keys_per_slice) {
      resume_from_ = key;
      return false;
    }
    visit(key, value);
    return true;
  });
  return resume_from_.empty();
}

}  // namespace storage
