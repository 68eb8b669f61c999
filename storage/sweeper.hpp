#pragma once

#include <deque>
#include <map>
#include <string>

#include "storage/batch_builder.hpp"

namespace storage {

// Reclaims what purges and queue deletions have given up in one space, a slice at a time.
// For the commit thread only. A discard's record goes last, so a sweep resumes after a crash.
class Sweeper {
 public:
  // Takes up the discards that are stored.
  Sweeper(Database& database, BatchBuilder& builder);

  // Requires: the discard's own batch is written before the next step().
  void add(HostId host, const routing::Discard& discard) { waiting_.push_back({host, discard}); }
  bool has_work() const { return !waiting_.empty(); }
  void step();

 private:
  // In this order, so that a reader never finds an index entry without its chunk, nor a chunk
  // without its body.
  enum class Stage : std::uint8_t { indexes, chunks, bodies };

  void finish(const ParsedDiscard& job);
  void sweep_seen_keys(const ParsedDiscard& job);
  void erase_small_keys(std::string_view from, std::string_view to);
  bool erase(std::string_view from, std::string_view to, std::size_t least_for_range);
  bool sweep_indexes(const ParsedDiscard& job);
  bool sweep_deadlines(const ParsedDiscard& job);
  void sweep_chunks(const ParsedDiscard& job);
  bool sweep_bodies(const ParsedDiscard& job);
  bool scan_slice(std::string_view from, std::string_view to,
                  const std::function<void(std::string_view, std::string_view)>& visit);

  Database& database_;
  BatchBuilder& builder_;
  std::deque<ParsedDiscard> waiting_;
  Stage stage_ = Stage::indexes;
  std::string resume_from_;
  std::multimap<routing::LaneId, routing::SequenceRange> in_pass_;  // Of a deadline index.
  std::size_t unindexed_ = 0;  // How many of the first that wait are served by that pass.
};

}  // namespace storage
