#pragma once

#include <cstdint>
#include <filesystem>

// What the operating system allows this process, and what the process uses.
namespace server {

// The machine's memory, or the lowest limit of our control group and those above it.
// `root` stands for "/".
std::uint64_t available_memory(const std::filesystem::path& root = "/");

// Of the file system that `directory` is in, or will be made in.
std::uint64_t disk_capacity_at(const std::filesystem::path& directory);

// Our memory that the kernel cannot drop. It keeps its file open, to work when files have run out.
class MemoryGauge {
 public:
  MemoryGauge();
  MemoryGauge(const MemoryGauge&) = delete;
  MemoryGauge& operator=(const MemoryGauge&) = delete;
  ~MemoryGauge();

  // Past `tidy_from`, what the allocator has free is first given back. 0 under a sanitizer, whose
  // own memory would swamp ours.
  std::uint64_t measure(std::uint64_t tidy_from) const;

 private:
  std::uint64_t read() const;

  int descriptor_;
};

// The limit on open files, of which the last are kept from clients: a store that cannot open a
// file fails, and takes every client with it.
struct FileLimit {
  static FileLimit current();
  // To the hard limit. False if that is refused.
  static bool raise();

  std::uint64_t reserve() const;
  std::uint64_t for_clients() const { return most - reserve(); }

  std::uint64_t most = 0;
};

struct ProcessUsage {
  static ProcessUsage current();

  bool is_short_of_files() const { return open_files >= FileLimit{most_files}.for_clients(); }

  std::uint64_t resident_bytes = 0;
  std::uint64_t open_files = 0;
  std::uint64_t most_files = 0;
};

}  // namespace server
