#include "server/runtime/machine.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

// jemalloc's. It is null in a build with a sanitizer.
extern "C" [[gnu::weak]] int mallctl(const char*, void*, std::size_t*, void*, std::size_t);

namespace server {
namespace {

namespace fs = std::filesystem;

// A container sees its own group at the mount point, whatever its path is said to be.
std::uint64_t lowest_limit(const fs::path& mount, const fs::path& group, const char* file) {
  std::uint64_t lowest = UINT64_MAX;
  for (fs::path path = group.relative_path();; path = path.parent_path()) {
    if (std::uint64_t limit = 0; std::ifstream{mount / path / file} >> limit) {
      lowest = std::min(lowest, limit);
    }
    if (path.empty()) return lowest;
  }
}

}  // namespace

std::uint64_t available_memory(const fs::path& root) {
  std::uint64_t lowest =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const fs::path mount = root / "sys/fs/cgroup";
  std::ifstream groups{root / "proc/self/cgroup"};
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (controllers.empty()) {
      lowest = std::min({lowest, lowest_limit(mount, group, "memory.max"),
                         lowest_limit(mount, group, "memory.high")});
    } else if (controllers.find("memory") != std::string::npos) {
      lowest = std::min(lowest, lowest_limit(mount / controllers, group, "memory.limit_in_bytes"));
    }
  }
  return lowest;
}

std::uint64_t disk_capacity_at(const fs::path& directory) {
  std::error_code failure;
  for (fs::path path = fs::absolute(directory, failure);; path = path.parent_path()) {
    const fs::space_info space = fs::space(path, failure);
    if (!failure && space.capacity > 0) return space.capacity;
    if (path == path.parent_path()) return UINT64_MAX;
  }
}

MemoryGauge::MemoryGauge() : descriptor_(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC)) {}

MemoryGauge::~MemoryGauge() { ::close(descriptor_); }

std::uint64_t MemoryGauge::measure(std::uint64_t tidy_from) const {
  if (mallctl == nullptr) return 0;
  if (const std::uint64_t used = read(); used < tidy_from) return used;
  // 4096 stands for all arenas.
  mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
  return read();
}

std::uint64_t MemoryGauge::read() const {
  std::array<char, 128> text{};
  if (::pread(descriptor_, text.data(), text.size() - 1, 0) <= 0) return 0;
  std::uint64_t all = 0;
  std::uint64_t resident = 0;
  std::uint64_t of_files = 0;
  std::istringstream{text.data()} >> all >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

FileLimit FileLimit::current() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return {limit.rlim_cur};
}

bool FileLimit::raise() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
  limit.rlim_cur = limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

std::uint64_t FileLimit::reserve() const { return std::min<std::uint64_t>(most / 4, 1536); }

ProcessUsage ProcessUsage::current() {
  ProcessUsage usage{.most_files = FileLimit::current().most};
  std::uint64_t virtual_pages = 0;
  std::ifstream{"/proc/self/statm"} >> virtual_pages >> usage.resident_bytes;
  usage.resident_bytes *= sysconf(_SC_PAGESIZE);

  std::error_code failure;
  fs::directory_iterator file{"/proc/self/fd", failure};
  if (failure == std::errc::too_many_files_open) usage.open_files = usage.most_files;
  for (; !failure && file != fs::directory_iterator{}; file.increment(failure)) ++usage.open_files;
  return usage;
}

}  // namespace server
