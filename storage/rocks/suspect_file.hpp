#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "amqp/wire.hpp"

// What the readers of RocksDB's three kinds of file have in common.
namespace storage {

// A file or a directory, opened for reading. Throws StorageError for a failure that is no damage,
// such as a lack of permission.
class SuspectFile {
 public:
  // One that is missing reads as empty.
  explicit SuspectFile(std::filesystem::path path);
  SuspectFile(const SuspectFile&) = delete;
  SuspectFile& operator=(const SuspectFile&) = delete;
  ~SuspectFile();

  const std::filesystem::path& path() const { return path_; }
  bool exists() const { return descriptor_ >= 0; }
  std::uint64_t size() const { return size_; }
  // Less at the end of the file. A page that the disk cannot read comes as zeros.
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  // False if another process has the lock.
  bool try_lock() const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

// One version of a key. The kinds have RocksDB's numbers.
struct KeyVersion {
  enum class Kind : std::uint8_t { erased = 0, value = 1, erased_range = 15, blob = 17 };

  Kind kind = Kind::value;
  std::string key;
  std::string value;  // Or the end of the range, or the blob's place.
  std::uint64_t sequence = 0;
};

std::uint64_t read_little_endian(amqp::Reader& in, std::size_t bytes);
std::uint64_t read_varint(amqp::Reader& in);
// CRC-32C, in the masked form that RocksDB stores.
std::uint32_t stored_crc(std::string_view bytes);

}  // namespace storage
