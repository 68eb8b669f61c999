#pragma once

#include "server/ctl/command.hpp"

namespace ctl {

Command status_command();
Command health_command();
Command queues_command();
Command exchanges_command();
Command bindings_command();
Command connections_command();
Command users_command();
Command vhosts_command();
Command permissions_command();
Command policies_command();
Command definitions_command();
Command backup_command();
Command publish_command();
Command get_command();
Command purge_command();
Command messages_command();
Command delete_messages_command();
Command redrive_command();
Command cursors_command();

}  // namespace ctl
