#pragma once

namespace server::cli {

// `leveret check`. Returns 0 if the data directory is sound or has been repaired, and 1 if it is
// damaged. Throws std::invalid_argument for a wrong command line or a directory that cannot be
// checked, and another std::exception if the repair fails.
int check(int argc, const char* const* argv);

}  // namespace server::cli
