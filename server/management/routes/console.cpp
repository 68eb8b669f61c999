// The console's files.

#include "server/management/console_files.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {

Routes console_routes() {
  Routes routes;
  for (const ConsoleFile& file : console_files()) {
    routes.push_back(
        {"GET", file.path == "/index.html" ? "/" : file.path, std::nullopt, [&file](Call&) {
           return Response{200, std::string{file.content_type}, std::string{file.bytes}};
         }});
  }
  return routes;
}

}  // namespace server::management
