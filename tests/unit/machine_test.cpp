#include "server/runtime/machine.hpp"

#include <fstream>

#include "tests/unit/catch.hpp"
#include "tests/unit/disk.hpp"

namespace tests {
namespace {

namespace fs = std::filesystem;

TEST_CASE("the memory at hand is the lowest limit of our control groups", "[memory]") {
  const Disk scratch;
  const fs::path root = scratch.store_path();
  const auto write = [&](const fs::path& file, std::string_view text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream{root / file} << text << '\n';
  };
  const std::uint64_t physical = server::available_memory(root);
  REQUIRE(physical > 1'000'000);

  SECTION("version 2") {
    write("proc/self/cgroup", "0::/system.slice/leveret.service");
    write("sys/fs/cgroup/system.slice/leveret.service/memory.max", "max");
    CHECK(server::available_memory(root) == physical);
    write("sys/fs/cgroup/system.slice/memory.max", "900000");
    CHECK(server::available_memory(root) == 900'000);
    write("sys/fs/cgroup/system.slice/leveret.service/memory.high", "800000");
    CHECK(server::available_memory(root) == 800'000);
  }
  SECTION("version 1, in a container that sees only its own group") {
    write("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
    CHECK(server::available_memory(root) == physical);
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "700000");
    CHECK(server::available_memory(root) == 700'000);
  }
}

}  // namespace
}  // namespace tests
