#pragma once

namespace server::cli {

// `leveret detach`. Throws std::invalid_argument for a wrong command line.
void detach(int argc, const char* const* argv);

}  // namespace server::cli
