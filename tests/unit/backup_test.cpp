#include <set>

#include "tests/unit/catch.hpp"
#include "tests/unit/simple_client.hpp"

namespace tests {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> blob_files_in(const fs::path& store) {
  std::set<fs::path> found;
  for (const auto& entry : fs::directory_iterator{store}) {
    if (entry.path().extension() == ".blob") found.insert(entry.path());
  }
  return found;
}

TEST_CASE("files that a backup shares are not rewritten, which would only take space",
          "[storage]") {
  Rig rig{{}, [](storage::Settings& settings) {
            settings.memory = 3 * routing::mib;
            settings.allowances->disk_is_low = true;
          }};
  Client client{rig};
  for (const char* queue : {"kept", "purged"}) client.declare(queue, /*durable=*/true);
  for (int round = 0; round < 100; ++round) {
    for (const char* queue : {"kept", "kept", "purged"}) client.put(queue, 1, 20'000, persistent);
    rig.pass(std::chrono::seconds{1});
    rig.settle();
  }
  const fs::path store = rig.disk.store_path();
  const fs::path backup = store.parent_path() / "backups/one";
  rig.disk.engine().back_up(backup, 0);
  const std::set<fs::path> shared = blob_files_in(store);
  client.send(amqp::QueuePurge{"purged"});
  rig.settle();
  rig.disk.sweep_all();

  rig.disk.engine().reclaim_space();
  CHECK(std::ranges::includes(shared, blob_files_in(store)));
  fs::remove_all(backup);
  rig.disk.engine().reclaim_space();
  CHECK_FALSE(std::ranges::includes(shared, blob_files_in(store)));
}

}  // namespace
}  // namespace tests
