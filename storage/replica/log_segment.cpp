#include "storage/replica/log_segment.hpp"

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cinttypes>

namespace storage {
namespace {

constexpr std::size_t checksum_size = sizeof(std::uint64_t);

}  // namespace

std::string CommitEntry::header_for(LogPosition position,
                                    std::span<const std::string_view> payload) {
  std::size_t size = 0;
  for (const std::string_view piece : payload) size += piece.size();
  if (size > INT32_MAX) throw StorageError("a batch of over 2 GiB cannot be replicated");
  amqp::Writer out;
  out.u64(0).u64(position.epoch).u64(position.number).u32(static_cast<std::uint32_t>(size));

  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  XXH3_64bits_update(&state, out.data() + checksum_size, header_size - checksum_size);
  for (const std::string_view piece : payload)
    XXH3_64bits_update(&state, piece.data(), piece.size());
  amqp::store(out.data(), std::uint64_t{XXH3_64bits_digest(&state)});
  return out.str();
}

std::optional<CommitEntry> CommitEntry::parse(std::string_view bytes) {
  amqp::Reader in{bytes};
  const std::uint64_t checksum = in.u64();
  const std::string_view checked = in.rest();
  in.bytes(sizeof(LogPosition));
  in.long_string();
  if (!in.complete() || XXH3_64bits(checked.data(), checked.size()) != checksum)
    return std::nullopt;
  return of(bytes);
}

CommitEntry CommitEntry::of(std::string_view bytes) {
  amqp::Reader in{bytes.substr(checksum_size)};
  return {{in.u64(), in.u64()}, in.long_string()};
}

std::string segment_name(LogPosition first) {
  return fmt::format("commits-{:012}-{}", first.number, first.epoch);
}

std::vector<LogPosition> segments_in(const std::filesystem::path& folder) {
  std::vector<LogPosition> found;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator{folder, failure}) {
    const std::string name = entry.path().filename();
    const std::size_t dash = name.find('-');
    if (dash == std::string::npos) continue;
    const LogPosition first{std::strtoull(&name[name.rfind('-') + 1], nullptr, 10),
                            std::strtoull(&name[dash + 1], nullptr, 10)};
    if (name == segment_name(first)) found.push_back(first);
  }
  if (failure) fail_on_file("list", folder, failure);
  std::ranges::sort(found, {}, &LogPosition::number);
  return found;
}

std::optional<std::size_t> SegmentReader::size_of_next() {
  std::array<char, CommitEntry::header_size> header{};
  amqp::Reader in{{header.data(), file_.read(offset_, header.data(), header.size())}};
  in.u64();
  const LogPosition position{in.u64(), in.u64()};
  const std::size_t size = CommitEntry::header_size + in.u32();
  if (offset_ + size > known_size_) known_size_ = file_.size();
  if (!in.complete() || position != next_ || offset_ + size > known_size_) return std::nullopt;
  return size;
}

bool SegmentReader::read(amqp::Writer& out) {
  const auto size = size_of_next();
  if (!size) return false;
  char* const record = out.extend(*size);
  if (!CommitEntry::parse({record, file_.read(offset_, record, *size)})) return false;
  offset_ += *size;
  ++next_.number;
  return true;
}

bool SegmentReader::skip() {
  const auto size = size_of_next();
  if (!size) return false;
  offset_ += *size;
  ++next_.number;
  return true;
}

}  // namespace storage
