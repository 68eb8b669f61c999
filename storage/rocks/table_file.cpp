#include "storage/rocks/table_file.hpp"

#include <fmt/core.h>
#include <rocksdb/sst_file_reader.h>
#include <xxhash.h>

#include <algorithm>
#include <optional>

#include "storage/types.hpp"

namespace storage {
namespace {

// Far above the 16 KiB and one binding that a block of keys can hold.
constexpr std::size_t largest_block = 4 * routing::mib;
// After each key: its kind and its sequence number.
constexpr std::size_t suffix_size = 8;

std::optional<KeyVersion> entry_of(std::string_view full_key, std::string_view value) {
  if (full_key.size() <= suffix_size) return std::nullopt;
  const std::size_t key_size = full_key.size() - suffix_size;
  amqp::Reader suffix{full_key.substr(key_size)};
  const auto kind = static_cast<KeyVersion::Kind>(suffix.u8());
  if (kind != KeyVersion::Kind::value && kind != KeyVersion::Kind::erased &&
      kind != KeyVersion::Kind::blob && kind != KeyVersion::Kind::erased_range) {
    return std::nullopt;
  }
  return KeyVersion{kind, std::string{full_key.substr(0, key_size)}, std::string{value},
                    read_little_endian(suffix, suffix_size - 1)};
}

// The size of the block of keys that `bytes` starts with; 0 if there is no sound one. A block is
// its entries, the offsets of some that share nothing with the key before, the number of those
// offsets, a zero for "not compressed", and a checksum.
std::size_t read_block(std::string_view bytes, std::vector<KeyVersion>& entries) {
  // The first offset. No entry starts like this, since none has an empty key.
  constexpr std::string_view end_of_entries{"\0\0\0\0", 4};
  amqp::Reader in{bytes};
  const auto position = [&] { return bytes.size() - in.rest().size(); };
  entries.clear();
  std::vector<std::size_t> whole_keys;
  std::string key;
  while (!in.rest().starts_with(end_of_entries)) {
    const std::size_t start = position();
    const std::uint64_t shared = read_varint(in);
    const std::uint64_t added = read_varint(in);
    const std::uint64_t value_size = read_varint(in);
    if (shared > key.size()) return 0;
    if (shared == 0) whole_keys.push_back(start);
    key.erase(shared).append(in.bytes(added));
    auto entry = entry_of(key, in.bytes(value_size));
    if (!entry || in.failed()) return 0;
    entries.push_back(std::move(*entry));
  }
  for (std::uint64_t offsets = 0;; ++offsets) {
    const std::uint64_t number = read_little_endian(in, 4);
    if (offsets > 0 && number == offsets) break;
    if (offsets >= whole_keys.size() || !std::ranges::binary_search(whole_keys, number)) return 0;
  }
  const auto checksum = static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), position()));
  return in.u8() == 0 && read_little_endian(in, 4) == checksum && !in.failed() ? position() : 0;
}

// Empty if RocksDB finds the file damaged.
std::optional<std::uint64_t> verified_entry_count(const std::filesystem::path& path) {
  rocksdb::SstFileReader reader{rocksdb::Options{}};
  if (!reader.Open(path).ok() || !reader.VerifyChecksum().ok()) return std::nullopt;
  const auto properties = reader.GetTableProperties();
  return properties ? std::optional{properties->num_entries} : std::nullopt;
}

}  // namespace

TableFile::TableFile(const std::filesystem::path& path) : file_(path) {
  const std::uint64_t found = find_blocks();
  const auto expected = verified_entry_count(path);
  is_sound_ = expected.has_value();
  if (!is_sound_) {
    gaps_.push_back({last_key(), std::string{past_all_keys}});
  } else if (found != *expected) {
    throw StorageError(
        fmt::format("{} is sound, but in a format that this version cannot check", path.string()));
  }
}

std::uint64_t TableFile::find_blocks() {
  std::uint64_t count = 0;
  std::vector<KeyVersion> entries;
  for (std::uint64_t start = 0; start < file_.size();) {
    const std::string window = file_.read(start, 2 * largest_block);
    std::size_t at = 0;
    while (at < std::min(window.size(), largest_block)) {
      const std::size_t size = read_block(std::string_view{window}.substr(at), entries);
      if (size > 0) {
        add_block(start + at, size, entries);
        count += entries.size();
      }
      at += std::max(size, std::size_t{1});
    }
    start += at;
  }
  return count;
}

void TableFile::add_block(std::uint64_t offset, std::size_t size,
                          const std::vector<KeyVersion>& entries) {
  if (entries.front().kind == KeyVersion::Kind::erased_range) {
    for (const KeyVersion& range : entries) erased_ranges_.push_back({range.key, range.value});
    return;
  }
  if (entries.front().key < last_key()) return;
  if (offset != (blocks_.empty() ? 0 : blocks_.back().offset + blocks_.back().size)) {
    gaps_.push_back({last_key(), entries.front().key});
  }
  blocks_.push_back({offset, size, entries.back().key});
}

const KeyVersion* TableFile::first_from(std::string_view key) {
  const auto block = std::ranges::lower_bound(blocks_, key, std::less{}, &Block::last_key);
  if (block == blocks_.end()) return nullptr;
  if (std::exchange(loaded_, &*block) != &*block &&
      read_block(file_.read(block->offset, block->size), entries_) == 0) {
    throw StorageError(fmt::format("{} reads differently each time; copy the data to another disk",
                                   file_.path().string()));
  }
  return &*std::ranges::lower_bound(entries_, key, std::less{}, &KeyVersion::key);
}

}  // namespace storage
