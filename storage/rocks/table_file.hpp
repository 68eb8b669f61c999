#pragma once

#include <vector>

#include "storage/rocks/suspect_file.hpp"

namespace storage {

struct KeyRange {
  std::string from;
  std::string to;  // Not included.
};

// Above every key of the store.
inline constexpr std::string_view past_all_keys = "\xFF";

// The sound blocks of one of RocksDB's table files. Its own reader hides deletions and sequence
// numbers, and reads nothing of a file whose end is damaged. This one needs neither the index nor
// the footer, and keeps one key of each block in memory.
class TableFile {
 public:
  // Throws StorageError if RocksDB can read the file and this class cannot.
  explicit TableFile(const std::filesystem::path& path);

  const SuspectFile& file() const { return file_; }
  bool is_sound() const { return is_sound_; }
  // Where it may have had keys that cannot be read.
  const std::vector<KeyRange>& gaps() const { return gaps_; }
  const std::vector<KeyRange>& erased_ranges() const { return erased_ranges_; }
  // The newest version of the first key from `key` on, or null. It lasts until the next call.
  const KeyVersion* first_from(std::string_view key);

 private:
  struct Block {
    std::uint64_t offset = 0;
    std::size_t size = 0;
    std::string last_key;
  };

  // Returns how many entries there are.
  std::uint64_t find_blocks();
  void add_block(std::uint64_t offset, std::size_t size, const std::vector<KeyVersion>& entries);
  std::string last_key() const { return blocks_.empty() ? "" : blocks_.back().last_key; }

  SuspectFile file_;
  bool is_sound_ = false;
  std::vector<Block> blocks_;
  std::vector<KeyRange> gaps_;
  std::vector<KeyRange> erased_ranges_;
  const Block* loaded_ = nullptr;
  std::vector<KeyVersion> entries_;  // Of that block.
};

}  // namespace storage
