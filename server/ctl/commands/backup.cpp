#include "server/ctl/call.hpp"
#include "server/ctl/commands/all.hpp"
#include "server/ctl/terminal.hpp"
#include "server/ctl/views.hpp"

namespace ctl {
namespace {

void take_backup(Call& call) {
  Json body = Json::object();
  if (const auto name = call.find("NAME")) body["name"] = *name;
  const Json taken = call.post({"backups", "the backup"}, body);
  if (call.has("--json")) return print_json(taken);
  print(harmless(taken.at("path").get<std::string>()) + "\n");
}

}  // namespace

Command backup_command() {
  return {"backup",
          "Copy the running broker's data, messages included",
          {{"",
            "[NAME]",
            "Make a data directory in the broker's --backup-dir, and print its path",
            take_backup,
            {},
            Scope::broker}}};
}

}  // namespace ctl
