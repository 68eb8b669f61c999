// Copies of the data directory, taken while the broker runs.

#include <fmt/chrono.h>

#include "routing/rules/pattern.hpp"
#include "server/management/routes/all.hpp"
#include "server/runtime/monitor.hpp"
#include "storage/engine.hpp"

namespace server::management {
namespace {

namespace fs = std::filesystem;

// One plain step of a path, so that nothing is written outside the folder.
std::string name_in(Fields& in) {
  static const auto plain = routing::Pattern::compile(R"(\A[A-Za-z0-9][A-Za-z0-9._-]{0,99}\z)");
  const auto name = in.name("name");
  if (!name) return fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr)));
  if (plain->matches(*name)) return *name;
  throw Invalid(
      "'name': expected up to 100 letters, digits, '.', '_' or '-', of which the first is a letter "
      "or a digit");
}

Response take_backup(Call& call) {
  const std::string name = name_in(call.body());
  call.body().refuse_unread("name");
  const std::unique_lock alone{call.broker.backing_up, std::try_to_lock};
  if (!alone) throw Refused{503, "busy", "another backup is under way; try again"};
  // A backup on the same disk would keep the space that draining frees.
  if (call.broker.monitor.is_low_on_disk()) {
    throw Refused{503, "unavailable", "no backup is taken while the disk is low"};
  }

  const fs::path target = fs::absolute(call.broker.settings.backup_directory) / name;
  if (std::error_code ignored; fs::exists(fs::symlink_status(target, ignored))) {
    throw Invalid("'name': {} exists already", target.string());
  }
  try {
    const std::uint64_t bytes =
        call.broker.engine.back_up(target, call.broker.monitor.disk_free_limit());
    log::at(log::Level::info, "user '{}' has backed up {} bytes to {}", call.user.name, bytes,
            target.string());
    return json_response({{"name", name}, {"path", target.string()}, {"bytes", bytes}}, 201);
  } catch (const storage::StorageError& failure) {
    log::at(log::Level::error, "{}", failure.what());
    throw Refused{503, "unavailable", failure.what()};
  }
}

}  // namespace

Routes backups_routes() { return {{"POST", "backups", Role::administrator, take_backup}}; }

}  // namespace server::management
