#pragma once

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "storage/types.hpp"

namespace storage {

[[noreturn]] inline void fail_on_file(std::string_view action, const std::filesystem::path& path,
                                      std::error_code cause = {errno, std::generic_category()}) {
  const std::string text = fmt::format("cannot {} {}: {}", action, path.string(), cause.message());
  if (cause == std::errc::no_space_on_device) throw DiskFullError(text);
  throw StorageError(text);
}

// A file or a directory that may be growing. Every failure throws StorageError.
class PlainFile {
 public:
  PlainFile(std::filesystem::path path, int flags)
      : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
    if (descriptor_ < 0) fail_on_file("open", path_);
  }
  PlainFile(const PlainFile&) = delete;
  PlainFile& operator=(const PlainFile&) = delete;
  ~PlainFile() { ::close(descriptor_); }

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  std::uint64_t size() const {
    return static_cast<std::uint64_t>(::lseek(descriptor_, 0, SEEK_END));
  }

  // Less than `count` at the end of the file.
  std::size_t read(std::uint64_t offset, char* into, std::size_t count) const {
    std::size_t done = 0;
    for (ssize_t step = 1; done < count && step > 0; done += static_cast<std::size_t>(step)) {
      step = ::pread(descriptor_, into + done, count - done, static_cast<off_t>(offset + done));
      if (step < 0) fail_on_file("read", path_);
    }
    return done;
  }
  void write(std::uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t step =
          ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (step < 0) fail_on_file("write to", path_);
      bytes.remove_prefix(static_cast<std::size_t>(step));
      offset += static_cast<std::size_t>(step);
    }
  }
  void sync() const {
    if (::fsync(descriptor_) != 0) fail_on_file("sync", path_);
  }

 private:
  std::filesystem::path path_;
  int descriptor_;
};

inline void sync_directory(const std::filesystem::path& path) {
  PlainFile{path, O_RDONLY | O_DIRECTORY}.sync();
}

inline void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_on_file("rename", from);
  sync_directory(to.parent_path());
}

inline std::filesystem::path draft_of(const std::filesystem::path& file) {
  return file.string() + ".new";
}

// A crash leaves the old content or the new.
inline void replace_durably(const std::filesystem::path& file, std::string_view content) {
  const PlainFile draft{draft_of(file), O_WRONLY | O_CREAT | O_TRUNC};
  draft.write(0, content);
  draft.sync();
  rename_durably(draft.path(), file);
}

inline void remove_tree(const std::filesystem::path& path) {
  std::error_code failure;
  std::filesystem::remove_all(path, failure);
  if (failure) fail_on_file("remove", path, failure);
}

inline void make_directories(const std::filesystem::path& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) fail_on_file("make", path, failure);
}

}  // namespace storage
