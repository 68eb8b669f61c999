#include "storage/rocks/torn_manifest.hpp"

#include <rocksdb/file_system.h>

#include <fstream>

#include "storage/rocks/wal_file.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOStatus;

// One sync covers no more than the records of a flush and a compaction. A flaw that is further from
// the end is damage, even if the witness is gone.
constexpr int most_records_after_tear = 4;

// Where its last write starts, if that is torn.
std::optional<std::uint64_t> tear_in(const fs::path& path) {
  if (!path.filename().native().starts_with("MANIFEST-")) return std::nullopt;
  std::optional<std::uint64_t> tear;
  int records_after = 0;
  read_wal(SuspectFile{path}, [&](const WalRecord& record) {
    if (tear) ++records_after;
    if (!tear && record.flaw) tear = record.offset;
    return true;
  });
  return records_after <= most_records_after_tear ? tear : std::nullopt;
}

class FirstPart final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  FirstPart(std::unique_ptr<rocksdb::FSSequentialFile> file, std::uint64_t size)
      : FSSequentialFileOwnerWrapper(std::move(file)), left_(size) {}

  IOStatus Read(std::size_t size, const rocksdb::IOOptions& options, rocksdb::Slice* result,
                char* scratch, IODebugContext* debug) override {
    IOStatus status =
        target()->Read(std::min<std::uint64_t>(size, left_), options, result, scratch, debug);
    if (status.ok()) left_ -= result->size();
    return status;
  }

 private:
  std::uint64_t left_;
};

class TearHidingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "TearHidingFileSystem"; }

  IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = target()->NewSequentialFile(path, options, file, debug);
    if (!status.ok()) return status;
    try {
      if (const auto tear = tear_in(path))
        *file = std::make_unique<FirstPart>(std::move(*file), *tear);
    } catch (const std::exception& failure) {
      // No exception may pass through RocksDB.
      return IOStatus::IOError(failure.what());
    }
    return status;
  }
};

}  // namespace

bool has_torn_manifest(const fs::path& store) {
  std::string name;
  std::ifstream{store / "CURRENT"} >> name;
  return tear_in(store / name).has_value();
}

std::shared_ptr<rocksdb::FileSystem> without_manifest_tears(
    const std::shared_ptr<rocksdb::FileSystem>& inner) {
  return std::make_shared<TearHidingFileSystem>(inner);
}

}  // namespace storage
