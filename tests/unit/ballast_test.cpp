#include "storage/ballast.hpp"

#include "tests/unit/catch.hpp"
#include "tests/unit/disk.hpp"

namespace tests {
namespace {

TEST_CASE("the ballast is given back only once the disk has stopped filling", "[storage]") {
  constexpr std::uint64_t size = 64 * routing::kib;
  Disk disk;
  disk.engine();
  const std::filesystem::path file = disk.store_path() / "../spare";
  storage::Ballast ballast{file, size};
  const auto is_held_with = [&](std::uint64_t free) {
    ballast.review(free);
    return exists(file);
  };
  CHECK_FALSE(is_held_with(2 * size));
  CHECK(is_held_with(3 * size));
  CHECK(is_held_with(size));
  CHECK(is_held_with(size));
  CHECK(is_held_with(size / 2));
  CHECK(is_held_with(0));
  CHECK_FALSE(is_held_with(0));
}

}  // namespace
}  // namespace tests
