#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string_view>

#include "server/bench/command.hpp"
#include "server/catalog/lookups.hpp"
#include "server/cli/check.hpp"
#include "server/cli/detach.hpp"
#include "server/cli/reset_password.hpp"
#include "server/cli/serve_settings.hpp"
#include "server/ctl/command.hpp"
#include "server/ctl/terminal.hpp"
#include "server/identity.hpp"
#include "server/serve.hpp"

namespace {

constexpr int usage_error = 2;

std::string usage() {
  std::string remote;
  for (const ctl::Command& command : ctl::commands()) {
    remote += fmt::format("  {:<16}{}\n", command.name, command.summary);
  }
  return fmt::format(R"(Leveret, an AMQP 0-9-1 message broker.

Usage: leveret COMMAND [FLAGS]

Commands:
  serve           Run the broker
  check           Verify or repair the data directory while the broker is stopped
  reset-password  Set a user's password while the broker is stopped
  detach          Make a stopped cluster member's data directory a single node's
  bench           Measure any AMQP broker

Commands for a running broker, over its HTTP API:
{}
Flags:
  --help          Print this; after a command, print its flags and subcommands
  --version       Print the version
)",
                     remote);
}

// Unlike the others, these commands may have flags before them.
int run_remote(ctl::Words words) {
  const std::string_view name = ctl::command_name_in(words);
  if (name.empty()) {
    fmt::print(stderr, "{}", usage());
    return usage_error;
  }
  std::vector<std::string_view> known{"serve", "check", "reset-password", "detach", "bench"};
  if (std::ranges::find(known, name) != known.end()) {
    throw std::invalid_argument(fmt::format("{} must come before its flags", name));
  }
  for (const ctl::Command& command : ctl::commands()) {
    known.push_back(command.name);
    if (command.name != name) continue;
    ctl::run(command, words);
    return EXIT_SUCCESS;
  }
  ctl::refuse_word("command", name, known, "leveret");
}

// `help queues add` is `queues --help add`. Nothing that follows can take --help for its value.
std::vector<const char*> with_help_as_a_flag(ctl::Words words) {
  std::vector<const char*> result{words.begin(), words.end()};
  if (words.size() > 2 && std::string_view{words[1]} == "help" && *words[2] != '-') {
    result[1] = words[2];
    result[2] = "--help";
  }
  return result;
}

int run(int argc, const char* const* argv) {
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "bench") return bench::run_command(argc - 1, argv + 1);
  if (command == "check") return server::cli::check(argc - 1, argv + 1);
  if (command == "serve") {
    if (const auto settings = server::cli::read_serve_settings(argc - 1, argv + 1)) {
      if (settings->cluster.is_on()) server::set_default_cluster_name(settings->cluster.name);
      return server::serve(*settings);
    }
  } else if (command == "reset-password") {
    server::cli::reset_password(argc - 1, argv + 1);
  } else if (command == "detach") {
    server::cli::detach(argc - 1, argv + 1);
  } else if (command == "--help" || command == "-h" || command == "help") {
    ctl::print(usage());
  } else if (command == "--version") {
    fmt::print("{} {}\n", server::product_name, server::product_version);
  } else {
    return run_remote({argv + std::min(argc, 1), argv + argc});
  }
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<const char*> words = with_help_as_a_flag({argv, argv + argc});
    return run(argc, words.data());
  } catch (const std::exception& failure) {
    ctl::warn(std::string{"leveret: "} + failure.what());
    return dynamic_cast<const std::invalid_argument*>(&failure) != nullptr ? usage_error
                                                                           : EXIT_FAILURE;
  }
}
