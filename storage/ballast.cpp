#include "storage/ballast.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace storage {

namespace fs = std::filesystem;

std::uint64_t free_space_at(const fs::path& path) {
  std::error_code failure;
  const fs::space_info space = fs::space(path, failure);
  return failure ? UINT64_MAX : space.available;
}

Ballast::Ballast(fs::path path, std::uint64_t size) : path_(std::move(path)), size_(size) {
  if (size_ > 0 && (held() != size_ || free_space_at(path_.parent_path()) < size_)) release();
}

std::uint64_t Ballast::review(std::uint64_t free) {
  // A program that is still filling the disk would take this space too.
  const bool is_falling = std::exchange(last_free_, free) > free + size_ / 64;
  const bool is_held = held() == size_;
  if (is_held && free < size_ && !is_falling) release();
  if (is_held) return free;

  // With room to spare, or it would come and go.
  if (free > 2 * size_ + size_ / 2) {
    const int file = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0) {
      if (::posix_fallocate(file, 0, static_cast<off_t>(size_)) != 0) release();
      ::close(file);
    }
  }
  return free - std::min(free, size_);
}

std::uint64_t Ballast::held() const {
  std::error_code missing;
  const std::uint64_t size = fs::file_size(path_, missing);
  return missing ? 0 : size;
}

void Ballast::release() const {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace storage
