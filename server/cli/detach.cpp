#include "server/cli/detach.hpp"

#include <CLI/CLI.hpp>

#include "storage/replica/replica.hpp"

namespace server::cli {

void detach(int argc, const char* const* argv) {
  CLI::App app{
      "Makes the data directory of a stopped cluster member a single node's.\n"
      "It keeps all that the member has, and cannot go back to its cluster.",
      "leveret detach"};
  std::string directory = "leveret-data";
  app.add_option("--data-dir", directory, "The data directory (default leveret-data)")
      ->envname("LEVERET_DATA_DIR")
      ->type_name("DIR");
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return;
  } catch (const CLI::Error& mistake) {
    throw std::invalid_argument(fmt::format("{}; see leveret detach --help", mistake.what()));
  }

  const auto identity = storage::Identity::read(std::filesystem::path{directory} / "MEMBER");
  if (!identity) throw std::runtime_error(fmt::format("{} is no cluster member's", directory));
  const auto warn = [](const std::string& warning) { fmt::print(stderr, "{}\n", warning); };
  storage::Replica replica{{.directory = directory, .warn = warn}, {}};
  replica.detach();
  fmt::print("{} is now a single node's. It has the cluster's log up to entry {} of epoch {}.\n",
             directory, replica.applied().number, replica.applied().epoch);
}

}  // namespace server::cli
