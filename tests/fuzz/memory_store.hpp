#pragma once

#include <map>
#include <span>
#include <string>

#include "routing/changes.hpp"
#include "routing/reads.hpp"
#include "storage/types.hpp"

namespace tests::fuzz {

inline constexpr storage::HostId host_id{1};

// One host's keys and values, in the real formats, in a map: RocksDB takes longer to open than a
// hundred inputs take to run. Nothing is swept, and the bytes of large bodies are not kept.
class MemoryStore {
 public:
  static void load_body(storage::BodyId id, std::span<char> into);

  void apply(const routing::Change& change);
  // These two throw storage::DamageError, as the real store's do.
  routing::Recovered recover() const;
  routing::Page read(const routing::Read& request) const;

  std::map<std::string, std::string, std::less<>> entries;

 private:
  void read_chunks(routing::LaneId lane, routing::SequenceRange range, routing::Page& page) const;
};

}  // namespace tests::fuzz
