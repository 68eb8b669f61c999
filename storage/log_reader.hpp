#pragma once

#include <functional>
#include <span>
#include <string>

#include "routing/changes.hpp"
#include "storage/types.hpp"

// Answers a stream's reads. Each throws DamageError on damage.
namespace storage {

// The store at one moment, as Database::View gives it.
class LogSource {
 public:
  using Visit = std::function<bool(std::string_view, std::string_view)>;
  using Use = std::function<void(std::size_t, std::string_view)>;

  LogSource() = default;
  LogSource(const LogSource&) = delete;
  LogSource& operator=(const LogSource&) = delete;
  virtual ~LogSource() = default;

  virtual void scan(std::string_view from, std::string_view to, const Visit& visit) const = 0;
  virtual void get_each(std::span<const std::string> keys, const Use& use) const = 0;
  // As decode_chunk(). The source sees to a large body.
  virtual std::vector<routing::Slot> decode(routing::Sequence first, std::string_view value) = 0;
};

void read_log(LogSource& source, HostId host, const routing::ReadLog& asked, routing::Page& page);
void read_latest(const LogSource& source, HostId host, const routing::ReadLatest& asked,
                 routing::Page& page);

}  // namespace storage
