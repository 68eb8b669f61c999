#pragma once

#include "server/management/call.hpp"

// Each is in the file that it is named for.
namespace server::management {

// Their patterns are what follows /api/.
Routes backups_routes();
Routes bindings_routes();
Routes browsing_routes();
Routes clients_routes();
Routes cursors_routes();
Routes definitions_routes();
Routes exchanges_routes();
Routes health_routes();
Routes limits_routes();
Routes messages_routes();
Routes node_routes();
Routes parameters_routes();
Routes permissions_routes();
Routes policies_routes();
Routes queues_routes();
Routes session_routes();
Routes users_routes();
Routes vhosts_routes();

// Its patterns are whole paths.
Routes console_routes();

}  // namespace server::management
