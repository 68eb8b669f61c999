#include "server/ctl/command.hpp"

#include "server/ctl/call.hpp"
#include "server/ctl/command_line.hpp"
#include "server/ctl/commands/all.hpp"

namespace ctl {

std::span<const Command> commands() {
  static const std::array all{
      status_command(),          health_command(),      queues_command(),      exchanges_command(),
      bindings_command(),        connections_command(), users_command(),       vhosts_command(),
      permissions_command(),     policies_command(),    definitions_command(), backup_command(),
      publish_command(),         get_command(),         purge_command(),       messages_command(),
      delete_messages_command(), redrive_command(),     cursors_command()};
  return all;
}

void run(const Command& command, Words words) {
  auto line = parse_command_line(command, words);
  if (!line) return;
  Endpoint endpoint = Endpoint::of(line->arguments, command.needs_login);
  Call call{std::move(line->arguments), std::move(endpoint)};
  try {
    line->action->run(call);
  } catch (const Json::exception&) {
    throw call.not_the_api();
  }
}

}  // namespace ctl
