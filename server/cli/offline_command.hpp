#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <optional>

namespace server::cli {

// Parses the command line of a command that works on a stopped broker's directory, and gives that
// directory; or nothing once it has printed the help. Throws std::invalid_argument for a mistake,
// with `on_extras` if there is one and the mistake is a word too many, which may be a secret.
inline std::optional<std::filesystem::path> parse_offline(CLI::App& app, int argc,
                                                          const char* const* argv,
                                                          const char* on_extras = nullptr) {
  std::string directory = "leveret-data";
  app.add_option("--data-dir", directory, "The data directory (default leveret-data)")
      ->envname("LEVERET_DATA_DIR")
      ->type_name("DIR");
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return std::nullopt;
  } catch (const CLI::Error& mistake) {
    if (on_extras != nullptr && dynamic_cast<const CLI::ExtrasError*>(&mistake) != nullptr) {
      throw std::invalid_argument(on_extras);
    }
    throw std::invalid_argument(fmt::format("{}; see {} --help", mistake.what(), app.get_name()));
  }
  return directory;
}

inline void warn_on_stderr(const std::string& warning) { fmt::print(stderr, "{}\n", warning); }

}  // namespace server::cli
