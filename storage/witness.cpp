#include "storage/witness.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <rocksdb/file_system.h>
#include <unistd.h>

#include <fstream>

#include "amqp/wire.hpp"
#include "storage/fields.hpp"
#include "storage/rocks/wal_file.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::size_t file_size = 4 * sizeof(std::uint64_t);

// 0 if that is not a manifest's name.
std::uint64_t manifest_number(const std::string& name) {
  constexpr std::string_view prefix = "MANIFEST-";
  return name.starts_with(prefix) ? std::strtoull(name.c_str() + prefix.size(), nullptr, 10) : 0;
}

std::string encode(const Witness::Testimony& testimony) {
  amqp::Writer out;
  out.u64(testimony.commit).u64(testimony.manifest).u64(testimony.manifest_size);
  return with_checksum(out);
}

class WatchedManifest final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  WatchedManifest(std::unique_ptr<rocksdb::FSWritableFile> file, std::uint64_t number,
                  Witness& witness)
      : FSWritableFileOwnerWrapper(std::move(file)), number_(number), witness_(witness) {}

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    IOStatus status = FSWritableFileOwnerWrapper::Sync(options, debug);
    if (status.ok()) witness_.note_manifest(number_, GetFileSize(options, debug));
    return status;
  }

 private:
  std::uint64_t number_;
  Witness& witness_;
};

class WatchingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  WatchingFileSystem(const std::shared_ptr<rocksdb::FileSystem>& inner, Witness& witness)
      : FileSystemWrapper(inner), witness_(witness) {}

  const char* Name() const override { return "WatchingFileSystem"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (const auto number = manifest_number(fs::path{path}.filename()); status.ok() && number > 0) {
      *file = std::make_unique<WatchedManifest>(std::move(*file), number, witness_);
    }
    return status;
  }

 private:
  Witness& witness_;
};

}  // namespace

std::optional<Witness::Testimony> Witness::read(const fs::path& path) {
  std::string bytes(file_size + 1, '\0');
  bytes.resize(std::ifstream{path}.read(bytes.data(), std::ssize(bytes)).gcount());
  if (bytes.find_first_not_of('\0') == std::string::npos) return Testimony{};
  amqp::Reader in{bytes};
  const Testimony testimony{in.u64(), in.u64(), in.u64()};
  return encode(testimony) == bytes ? std::optional{testimony} : std::nullopt;
}

Witness::Witness(fs::path path, const Settings& settings) : path_(std::move(path)) {
  const auto stored = read(path_);
  if (!stored) {
    settings.warn(fmt::format("{} is damaged, so a log that has lost its end would go unnoticed",
                              path_.string()));
  }
  latest_ = at_start_ = stored.value_or(Testimony{});
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (stored ? 0 : O_TRUNC),
                       S_IRUSR | S_IWUSR);
  if (descriptor_ < 0) {
    throw StorageError(
        fmt::format("cannot open {}: {}", path_.string(), std::generic_category().message(errno)));
  }
}

Witness::~Witness() { ::close(descriptor_); }

void Witness::Testimony::check_manifest(const fs::path& store) const {
  // A cluster's member notes no commits here.
  if (commit == 0 && manifest == 0) return;
  const fs::path current = store / "CURRENT";
  if (!fs::exists(current)) throw DamageError(fmt::format("{} is missing", current.string()));
  std::string name;
  std::ifstream{current} >> name;
  if (manifest == 0 || name != fmt::format("MANIFEST-{:06}", manifest)) return;
  // Not the file's size: RocksDB also takes a record whose length is damaged for a torn end.
  if (const auto size = sound_size_of_wal(SuspectFile{store / name}); size < manifest_size) {
    throw DamageError(fmt::format("{} can be read as far as byte {}, though {} bytes were synced",
                                  (store / name).string(), size, manifest_size));
  }
}

void Witness::check_commit(const fs::path& store, std::uint64_t recovered) const {
  if (recovered >= at_start_.commit) return;
  throw DamageError(fmt::format(
      "the write-ahead log in {} is damaged or cut short: it can be read as far as commit {}, "
      "though commit {} was synced",
      store.string(), recovered, at_start_.commit));
}

void Witness::note_commit(std::uint64_t commit) {
  const std::lock_guard lock{mutex_};
  latest_.commit = commit;
  write();
}

std::shared_ptr<rocksdb::FileSystem> Witness::watching(
    const std::shared_ptr<rocksdb::FileSystem>& inner) {
  return std::make_shared<WatchingFileSystem>(inner, *this);
}

void Witness::note_manifest(std::uint64_t number, std::uint64_t size) {
  const std::lock_guard lock{mutex_};
  latest_.manifest_size = size;
  // A manifest's first sync comes before it is in force. After a crash at that point a shorter
  // one may get its number.
  if (std::exchange(latest_.manifest, number) == number) write();
}

// If this fails the file says too little, which is safe.
void Witness::write() {
  const std::string bytes = encode(latest_);
  [[maybe_unused]] const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), 0);
}

}  // namespace storage
