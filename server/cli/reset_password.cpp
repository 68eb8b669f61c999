#include "server/cli/reset_password.hpp"

#include "server/catalog/lookups.hpp"
#include "server/catalog/records.hpp"
#include "server/cli/files.hpp"
#include "server/cli/offline_command.hpp"
#include "storage/engine.hpp"

namespace server::cli {

void reset_password(int argc, const char* const* argv) {
  CLI::App app{
      "Sets a user's password in the data directory of a stopped broker.\n"
      "The password is read from standard input.",
      "leveret reset-password"};
  std::string name;
  bool makes_administrator = false;
  app.add_flag("--administrator", makes_administrator,
               "Also give the administrator tag, and create the user if need be");
  app.add_option("USER", name, "The user's name")->required()->type_name("");
  const auto path = parse_offline(
      app, argc, argv, "expected one user name; the password is read from standard input");
  if (!path) return;
  const std::string directory = path->string();

  // Opening it would make one.
  if (!std::filesystem::exists(*path / storage::layout::format)) {
    throw std::runtime_error(fmt::format("{} is not a Leveret data directory", directory));
  }
  storage::Engine engine{{.directory = directory, .warn = warn_on_stderr}};
  const Catalog catalog{engine.records()};
  if (catalog.empty())
    throw std::runtime_error(fmt::format("no broker has yet started on {}", directory));
  const auto previous = catalog.find(user_key(name));
  if (!previous && !makes_administrator) {
    throw std::runtime_error(
        fmt::format("there is no user '{}'; --administrator would create one", name));
  }

  access::User user = user_named(catalog, name).value_or(access::User{});
  if (makes_administrator && !user.has_tag("administrator"))
    user.tags.emplace_back("administrator");
  Edits edits;
  edits[user_key(name)] = user_record(name, access::hash_password(read_new_password()), user.tags,
                                      previous ? previous->at("limits") : Json::object());
  const storage::HostChanges batch{storage::no_host, {{}, to_changes(edits)}};
  engine.commit({&batch, 1});
  fmt::print("The password of '{}' is set.\n", name);
}

}  // namespace server::cli
