#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "amqp/wire.hpp"
#include "storage/plain_file.hpp"
#include "storage/replica/position.hpp"

// The files of a replica's log, which docs/storage.md specifies. Followers are sent the same bytes.
namespace storage {

struct CommitEntry {
  static constexpr std::size_t header_size = 28;

  // The header that goes before these pieces of a payload.
  static std::string header_for(LogPosition position, std::span<const std::string_view> payload);
  // Empty unless `bytes` are one whole record with the right checksum.
  static std::optional<CommitEntry> parse(std::string_view bytes);
  // Requires: `bytes` have passed parse() before.
  static CommitEntry of(std::string_view bytes);

  LogPosition position;
  std::string_view payload;
};

// A segment holds consecutive entries of one epoch, and is named after the first.
std::string segment_name(LogPosition first);
// Of the segments in a folder, in order.
std::vector<LogPosition> segments_in(const std::filesystem::path& folder);

class SegmentReader {
 public:
  SegmentReader(const std::filesystem::path& folder, LogPosition first)
      : file_(folder / segment_name(first), O_RDONLY), next_(first) {}

  const std::filesystem::path& path() const { return file_.path(); }
  EntryNumber next() const { return next_.number; }
  // Each is false at the end, and where what follows is torn or damaged.
  bool read(amqp::Writer& out);
  bool skip();

 private:
  std::optional<std::size_t> size_of_next();

  PlainFile file_;
  LogPosition next_;
  std::uint64_t offset_ = 0;
  std::uint64_t known_size_ = 0;
};

}  // namespace storage
