#include "server/cli/detach.hpp"

#include "server/cli/offline_command.hpp"
#include "storage/replica/replica.hpp"

namespace server::cli {

void detach(int argc, const char* const* argv) {
  CLI::App app{
      "Makes the data directory of a stopped cluster member a single node's.\n"
      "It keeps all that the member has, and cannot go back to its cluster.",
      "leveret detach"};
  const auto path = parse_offline(app, argc, argv);
  if (!path) return;
  const std::string directory = path->string();

  if (!storage::Identity::read(*path / storage::layout::identity) &&
      !storage::has_commit_log(*path)) {
    throw std::runtime_error(fmt::format("{} is no cluster member's", directory));
  }
  storage::Replica replica{{.directory = directory, .warn = warn_on_stderr}, {}};
  replica.detach();
  fmt::print("{} is now a single node's. It has the cluster's log up to entry {} of epoch {}.\n",
             directory, replica.applied().number, replica.applied().epoch);
}

}  // namespace server::cli
