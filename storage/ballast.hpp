#pragma once

#include <cstdint>
#include <filesystem>

namespace storage {

// A file that only takes up space, and gives it back when the disk is all but full. Acks and the
// compactions that free their messages' space need room of their own, and so does recovery.
// For one thread at a time.
class Ballast {
 public:
  // Gives the space back at once if it is needed. With a size of 0 it does nothing.
  Ballast(std::filesystem::path path, std::uint64_t size);

  std::uint64_t size() const { return size_; }

  // Takes the space or gives it back, given what is `free` on the disk. Returns how much would be
  // free with the ballast in place.
  std::uint64_t review(std::uint64_t free);

 private:
  std::uint64_t held() const;
  void release() const;

  std::filesystem::path path_;
  std::uint64_t size_;
  std::uint64_t last_free_ = 0;
};

// What may be written to the file system of `path`; UINT64_MAX if that cannot be told.
std::uint64_t free_space_at(const std::filesystem::path& path);

}  // namespace storage
