#include "storage/rocks/wal_padding.hpp"

#include <rocksdb/file_system.h>

#include <array>

namespace storage {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// Padding writes each byte twice. Above this size that costs more than it saves.
constexpr std::uint64_t largest_padded_commit = std::uint64_t{64} * 1024;
constexpr std::uint64_t padding_size = 4 * largest_padded_commit;
constexpr std::uint64_t page_size = 4096;

class PaddedLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  // `padding` is the same file, opened for writing at any place.
  PaddedLog(std::unique_ptr<rocksdb::FSWritableFile> file,
            std::unique_ptr<rocksdb::FSRandomRWFile> padding)
      : FSWritableFileOwnerWrapper(std::move(file)), padding_(std::move(padding)) {}

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const std::uint64_t end = GetFileSize(options, debug);
    const std::uint64_t commit_size = end - std::exchange(synced_, end);
    // An average, so that one small commit among large ones starts no padding.
    usual_commit_size_ = (7 * usual_commit_size_ + commit_size) / 8;
    // Early, since a few zeros at the end of the file would read as a torn record.
    if (usual_commit_size_ <= largest_padded_commit && end + page_size > padded_until_)
      pad_from(end);
    return FSWritableFileOwnerWrapper::Sync(options, debug);
  }

  // RocksDB would take a whole write buffer's worth, which a full disk needs for recovery.
  void SetPreallocationBlockSize(std::size_t size) override {
    FSWritableFileOwnerWrapper::SetPreallocationBlockSize(size / 8);
  }

  // Padding must not race with the next append.
  bool IsSyncThreadSafe() const override { return false; }

 private:
  // A failure, on a full disk say, only makes the next syncs slower.
  void pad_from(std::uint64_t end) {
    static constexpr std::array<char, page_size> zeros{};
    // A page at a time, or the kernel may cache them as one, and write it whole at each sync.
    for (padded_until_ = end; padded_until_ < end + padding_size;) {
      const std::uint64_t size = page_size - padded_until_ % page_size;
      if (!padding_->Write(padded_until_, {zeros.data(), size}, {}, nullptr).ok()) return;
      padded_until_ += size;
    }
  }

  std::unique_ptr<rocksdb::FSRandomRWFile> padding_;
  std::uint64_t synced_ = 0;
  std::uint64_t padded_until_ = 0;
  std::uint64_t usual_commit_size_ = 2 * largest_padded_commit;
};

class PaddingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "PaddingFileSystem"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    std::unique_ptr<rocksdb::FSRandomRWFile> padding;
    if (status.ok() && path.ends_with(".log") &&
        target()->NewRandomRWFile(path, options, &padding, debug).ok()) {
      *file = std::make_unique<PaddedLog>(std::move(*file), std::move(padding));
    }
    return status;
  }
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> with_padded_wal(
    const std::shared_ptr<rocksdb::FileSystem>& inner) {
  return std::make_shared<PaddingFileSystem>(inner);
}

}  // namespace storage
