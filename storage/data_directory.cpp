#include "storage/data_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "storage/types.hpp"

namespace storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_name = "leveret-data";

[[noreturn]] void refuse(const fs::path& path, std::string_view reason) {
  throw StorageError(fmt::format("cannot use data directory {}: {}", path.string(), reason));
}

[[noreturn]] void refuse_for_errno(const fs::path& path) {
  const int cause = errno;
  // In a container or a service, who we are is not obvious.
  refuse(path, std::generic_category().message(cause) +
                   (cause == EACCES ? fmt::format(" for user id {}", ::geteuid()) : ""));
}

fs::path created(fs::path root) {
  std::error_code failure;
  if (fs::create_directories(root, failure)) fs::permissions(root, fs::perms::owner_all, failure);
  if (failure) refuse(root, failure.message());
  if (::access(root.c_str(), R_OK) != 0) refuse_for_errno(root);
  return root;
}

}  // namespace

DataDirectory::DataDirectory(fs::path root)
    : root_(created(std::move(root))), handle_(root_, O_RDONLY | O_DIRECTORY) {
  lock();
  if (fs::exists(root_ / layout::unfinished_repair)) {
    refuse(root_, "a repair was interrupted; leveret check --repair finishes it");
  }
  const bool is_new = !fs::exists(root_ / layout::format);
  is_new ? require_empty() : check_format();
  // After that, or another broker's directory would only seem to need a chown.
  if (::access(root_.c_str(), W_OK) != 0) refuse_for_errno(root_);
  if (is_new) create_format();

  std::error_code failure;
  fs::remove_all(spill(), failure);
  // Made here, since RocksDB does not sync the entry of a directory that it makes.
  if (!failure && fs::create_directory(durable(), failure)) handle_.sync();
  if (failure) refuse(root_, failure.message());
}

void DataDirectory::lock() const {
  if (::flock(handle_.descriptor(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK) refuse(root_, "it is locked, so another broker has it in use");
  refuse_for_errno(root_);
}

unsigned DataDirectory::format_of(const fs::path& root) {
  std::ifstream file{root / layout::format};
  std::string name;
  unsigned version = 0;
  return file >> name >> version && name == format_name ? version : 0;
}

void DataDirectory::check_format() const {
  const unsigned version = format_of(root_);
  if (version == 0) refuse(root_, "its FORMAT file cannot be read, or is not Leveret's");
  if (version > format_version) {
    refuse(root_, fmt::format("its format {} is newer than format {}, which this version reads",
                              version, format_version));
  }
}

void DataDirectory::require_empty() const {
  for (const auto& entry : fs::directory_iterator{root_}) {
    const fs::path name = entry.path().filename();
    if (name != "lost+found" && name != draft_of(layout::format)) {
      refuse(
          root_,
          fmt::format("it is not empty (it holds {}) and has no FORMAT file, so it is "
                      "not Leveret's; use an empty one, since no other broker's files can be read",
                      name.string()));
    }
  }
}

void DataDirectory::create_format() const {
  replace_durably(root_ / layout::format, fmt::format("{} {}\n", format_name, format_version));
  // A parent that we may not read cannot be synced, and is not one that we have added to.
  if (const fs::path parent = root_ / ".."; ::access(parent.c_str(), R_OK) == 0) {
    sync_directory(parent);
  }
}

}  // namespace storage
