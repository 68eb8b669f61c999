#pragma once

#include <functional>
#include <span>
#include <string>

#include "routing/reads.hpp"
#include "storage/types.hpp"

// Answers a stream's reads. Each throws DamageError on damage.
namespace storage {

// The store at one moment, as Database::View gives it.
class StreamSource {
 public:
  using Visit = std::function<bool(std::string_view, std::string_view)>;
  using Use = std::function<void(std::size_t, std::string_view)>;

  StreamSource() = default;
  StreamSource(const StreamSource&) = delete;
  StreamSource& operator=(const StreamSource&) = delete;
  virtual ~StreamSource() = default;

  virtual void scan(std::string_view from, std::string_view to, const Visit& visit) const = 0;
  virtual void get_each(std::span<const std::string> keys, const Use& use) const = 0;
  // As decode_chunk(). The source sees to a large body.
  virtual std::vector<routing::Slot> decode(routing::Sequence first, std::string_view value) = 0;
};

void read_stream(StreamSource& source, HostId host, const routing::ReadLog& asked,
                 routing::Page& page);
void read_latest(const StreamSource& source, HostId host, const routing::ReadLatest& asked,
                 routing::Page& page);

}  // namespace storage
