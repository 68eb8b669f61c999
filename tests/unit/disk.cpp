#include "tests/unit/disk.hpp"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "storage/database.hpp"

namespace tests {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using storage::Tag;

class WatchedFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  // `log` is null unless the file is a write-ahead log.
  WatchedFile(std::unique_ptr<rocksdb::FSWritableFile> file, Disk::Syncs* log)
      : FSWritableFileOwnerWrapper(std::move(file)), log_(log) {}

  using FSWritableFileOwnerWrapper::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    if (log_ != nullptr) log_->unsynced_log_bytes += data.size();
    return target()->Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    if (log_ == nullptr) return IOStatus::OK();
    if (log_->fail) return IOStatus::IOError("the disk is broken");
    ++log_->of_log;
    log_->unsynced_log_bytes = 0;
    return IOStatus::OK();
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  Disk::Syncs* log_;
};

class UnsyncedDirectory final : public rocksdb::FSDirectory {
 public:
  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }
};

class WatchedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit WatchedFileSystem(Disk::Syncs& syncs)
      : FileSystemWrapper(rocksdb::FileSystem::Default()), syncs_(syncs) {}

  const char* Name() const override { return "WatchedFileSystem"; }
  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(name, options, file, debug);
    if (status.ok()) {
      *file = std::make_unique<WatchedFile>(std::move(*file),
                                            name.ends_with(".log") ? &syncs_ : nullptr);
    }
    return status;
  }
  IOStatus NewDirectory(const std::string& /*name*/, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<UnsyncedDirectory>();
    return IOStatus::OK();
  }

 private:
  Disk::Syncs& syncs_;
};

fs::path make_temporary_directory() {
  std::string name = fs::temp_directory_path() / "leveret-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  return name;
}

}  // namespace

Disk::Disk(const Adjust& adjust)
    : settings_{make_temporary_directory(), 24 * routing::mib,
                [this](const std::string& warning) { warnings.push_back(warning); },
                std::make_shared<WatchedFileSystem>(syncs)} {
  if (adjust) adjust(settings_);
}

Disk::~Disk() {
  close();
  std::error_code ignored;
  fs::remove_all(settings_.directory, ignored);
}

storage::Engine& Disk::engine() {
  if (!engine_) engine_ = std::make_unique<storage::Engine>(settings_);
  return *engine_;
}

void Disk::commit(std::vector<routing::Change> changes) {
  const storage::HostChanges batch{host_id, {{}, std::move(changes)}};
  engine().commit({&batch, 1});
}

void Disk::sweep_all() {
  while (engine().has_sweeping()) engine().sweep();
}

std::map<Tag, std::size_t> Disk::message_keys() {
  close();
  const storage::Database database{routing::Space::durable, store_path(), settings_};
  const storage::Database::View view{database};
  std::map<Tag, std::size_t> counts;
  for (const Tag tag : {Tag::discard, Tag::unfinished_body, Tag::body, Tag::chunk, Tag::deadline,
                        Tag::body_holders, Tag::body_reference, Tag::group, Tag::seen_summary,
                        Tag::seen_key, Tag::stream, Tag::cursor, Tag::stream_index, Tag::latest}) {
    const storage::Key prefix{tag};
    view.scan(prefix, storage::past(prefix), [&](std::string_view, std::string_view) {
      ++counts[tag];
      return true;
    });
  }
  return counts;
}

}  // namespace tests
