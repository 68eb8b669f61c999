#pragma once

#include "server/catalog/administration.hpp"
#include "server/settings.hpp"

namespace server {

inline constexpr std::size_t largest_definitions = 128 * routing::mib;
inline constexpr std::size_t most_definition_values = 10'000'000;

// Gives a new data directory its first user and virtual host, and imports --definitions.
// Throws std::runtime_error, and changes nothing, if that file cannot be imported.
void bootstrap(const Settings& settings, const Catalog& catalog, Administration& administration);

// Throws std::runtime_error for a file that is missing or no JSON, before its member can be
// elected.
void check_definitions_for_cluster(const std::string& path);

// Logs what an import has left out. `origin` says whose it was.
void log_skipped(const Blueprint& imported, std::string_view origin);
// The first conflicts, as one line.
std::string summary_of_conflicts(const Blueprint& refused);

}  // namespace server
