#include "tests/unit/simulation/faulty_file_system.hpp"

#include <rocksdb/file_system.h>

#include "tests/unit/simulation/machine.hpp"

namespace tests::simulation {
namespace {

namespace fs = std::filesystem;
using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;
using Operation = Machine::Operation;

IOStatus injected_failure() { return IOStatus::IOError("an injected failure"); }

// Has `real` change the real files and `note` the machine's, unless the machine fails it.
IOStatus change(Machine& machine, const fs::path& path, Operation operation, auto real, auto note) {
  IOStatus status = injected_failure();
  machine.operate(path, operation, [&](CachedDirectory& store, Random& /*random*/, bool fails) {
    if (fails) return;
    status = real();
    if (status.ok()) note(store);
  });
  return status;
}

class AppendedFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  AppendedFile(std::unique_ptr<FSWritableFile> real, Machine& machine, fs::path path, FileRef file)
      : FSWritableFileOwnerWrapper(std::move(real)),
        machine_(machine),
        path_(std::move(path)),
        file_(std::move(file)) {}

  IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* debug) override {
    IOStatus status;
    const bool succeeds = machine_.operate(
        path_, Operation::write, [&](CachedDirectory& /*store*/, Random& random, bool fails) {
          const Slice written{data.data(), fails ? random.below(data.size() + 1) : data.size()};
          file_->write(GetFileSize(options, debug), written.ToStringView());
          status = target()->Append(written, options, debug);
        });
    return succeeds ? status : injected_failure();
  }
  IOStatus Append(const Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    const bool succeeds = machine_.operate(path_, Operation::sync,
                                           [&](CachedDirectory& store, Random& random, bool fails) {
                                             if (fails) return file_->fail_to_sync(random);
                                             file_->sync();
                                             store.note_sync_of(file_);
                                           });
    return succeeds ? IOStatus::OK() : injected_failure();
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

  // These two are hints, and promise nothing.
  IOStatus RangeSync(std::uint64_t /*offset*/, std::uint64_t /*size*/, const IOOptions& /*options*/,
                     IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }
  void PrepareWrite(std::size_t /*offset*/, std::size_t /*size*/, const IOOptions& /*options*/,
                    IODebugContext* /*debug*/) override {}

 private:
  Machine& machine_;
  fs::path path_;
  FileRef file_;
};

class OverwrittenFile final : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  OverwrittenFile(std::unique_ptr<FSRandomRWFile> real, Machine& machine, fs::path path)
      : FSRandomRWFileOwnerWrapper(std::move(real)), machine_(machine), path_(std::move(path)) {}

  IOStatus Write(std::uint64_t offset, const Slice& data, const IOOptions& options,
                 IODebugContext* debug) override {
    return change(
        machine_, path_, Operation::write,
        [&] { return target()->Write(offset, data, options, debug); },
        [&](CachedDirectory& store) {
          store.entries().at(path_.filename())->write(offset, data.ToStringView());
        });
  }

 private:
  Machine& machine_;
  fs::path path_;
};

class Directory final : public rocksdb::FSDirectory {
 public:
  Directory(Machine& machine, fs::path path) : machine_(machine), path_(std::move(path)) {}

  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    if (!machine_.is_in_store(path_)) return IOStatus::OK();
    return change(
        machine_, path_, Operation::sync, [] { return IOStatus::OK(); },
        [](CachedDirectory& store) { store.sync(); });
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }

 private:
  Machine& machine_;
  fs::path path_;
};

class FaultyFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit FaultyFileSystem(Machine& machine)
      : FileSystemWrapper(FileSystem::Default()), machine_(machine) {}

  const char* Name() const override { return "FaultyFileSystem"; }

  IOStatus NewWritableFile(const std::string& name, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    const auto create = [&] { return target()->NewWritableFile(name, options, file, debug); };
    if (!machine_.is_in_store(name)) return create();
    return change(machine_, name, Operation::write, create, [&](CachedDirectory& store) {
      *file = std::make_unique<AppendedFile>(std::move(*file), machine_, name,
                                             store.create(fs::path{name}.filename()));
    });
  }

  IOStatus NewRandomRWFile(const std::string& name, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewRandomRWFile(name, options, file, debug);
    if (status.ok() && machine_.is_in_store(name)) {
      *file = std::make_unique<OverwrittenFile>(std::move(*file), machine_, name);
    }
    return status;
  }

  // RocksDB reopens a file only to give back what it has reserved, which here is nothing.
  IOStatus ReopenWritableFile(const std::string& /*name*/, const FileOptions& /*options*/,
                              std::unique_ptr<rocksdb::FSWritableFile>* /*file*/,
                              IODebugContext* /*debug*/) override {
    return IOStatus::NotSupported();
  }

  IOStatus NewDirectory(const std::string& name, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<Directory>(machine_, name);
    return IOStatus::OK();
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    const auto rename = [&] { return target()->RenameFile(from, to, options, debug); };
    if (!machine_.is_in_store(from)) {
      IOStatus status = rename();
      if (machine_.is_in_store(to)) machine_.reload_store();
      return status;
    }
    return change(machine_, from, Operation::write, rename, [&](CachedDirectory& store) {
      store.rename(fs::path{from}.filename(), fs::path{to}.filename());
    });
  }

  IOStatus DeleteFile(const std::string& name, const IOOptions& options,
                      IODebugContext* debug) override {
    const auto remove = [&] { return target()->DeleteFile(name, options, debug); };
    if (!machine_.is_in_store(name)) return remove();
    return change(machine_, name, Operation::write, remove,
                  [&](CachedDirectory& store) { store.remove(fs::path{name}.filename()); });
  }

 private:
  Machine& machine_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> make_faulty_file_system(Machine& machine) {
  return std::make_shared<FaultyFileSystem>(machine);
}

}  // namespace tests::simulation
