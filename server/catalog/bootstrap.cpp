#include "server/catalog/bootstrap.hpp"

#include "server/catalog/lookups.hpp"
#include "server/catalog/records.hpp"
#include "server/cli/files.hpp"
#include "server/text.hpp"

namespace server {
namespace {

constexpr std::size_t most_named = 100;

std::string or_else(const std::string& given, const char* otherwise) {
  return given.empty() ? otherwise : given;
}

void add_first_account(const FirstAccount& account, bool file_has_users, Edits& records) {
  const Json nothing = Json::object();
  Fields defaults{nothing};
  const std::string vhost = or_else(account.virtual_host, "/");
  records[vhost_key(vhost)] = vhost_record(vhost, defaults, {});
  const std::string id = "leveret-cluster-id-" + to_base64(access::random_bytes(15));
  records[global_key("internal_cluster_id")] = Json{{"name", "internal_cluster_id"}, {"value", id}};

  // As in RabbitMQ: an operator who has deleted guest does not get it back.
  if (file_has_users && account.user.empty() && account.password.empty()) return;
  const std::string user = or_else(account.user, "guest");
  if (user != "guest" && account.password.empty()) {
    log::at(log::Level::warning, "user '{}' has the well-known default password; change it", user);
  }
  records[user_key(user)] = user_record(
      user, access::hash_password(or_else(account.password, "guest")), {"administrator"}, nothing);
  const RecordKey permission{Kind::permission, vhost, user};
  records[permission] = full_permission_record(permission);
}

void warn_if_unmet(const FirstAccount& account, const Catalog& catalog) {
  const auto user = user_named(catalog, or_else(account.user, "guest"));
  const bool lacks_user = !user && !(account.user.empty() && account.password.empty());
  const bool has_other_password =
      user && !account.password.empty() && !access::password_fits(account.password, user->password);
  if (lacks_user || has_other_password ||
      (!account.virtual_host.empty() && !catalog.contains(vhost_key(account.virtual_host)))) {
    log::at(log::Level::warning,
            "the default user, password and virtual host differ from the stored ones, which hold: "
            "they apply only to a new data directory");
  }
}

std::runtime_error cannot_import(const std::string& path, const Invalid& mistake) {
  return std::runtime_error(
      fmt::format("cannot import {}: {}", path, log::printable(mistake.what())));
}

Json read_definitions_file(const std::string& path) {
  if (path.empty()) return Json::object();
  try {
    return parse_json(cli::read_file("definitions file", path, largest_definitions),
                      most_definition_values);
  } catch (const Invalid& mistake) {
    throw cannot_import(path, mistake);
  }
}

}  // namespace

void check_definitions_for_cluster(const std::string& path) {
  if (path.empty()) return;
  read_definitions_file(path);
  log::at(log::Level::info,
          "{} is for a new cluster; into one that has data, use `leveret definitions import`",
          path);
}

void bootstrap(const Settings& settings, const Catalog& catalog, Administration& administration) {
  const std::string& path = settings.definitions_file;
  const bool is_new = catalog.empty();
  if (!is_new) warn_if_unmet(settings.first_account, catalog);
  // A failover is no start: it must neither bring back what was deleted, nor fail on a conflict.
  if (!is_new && settings.cluster.is_on()) {
    if (!path.empty()) log::at(log::Level::info, "{}: not imported: the cluster has data", path);
    return;
  }
  const Json file = read_definitions_file(path);
  try {
    const Blueprint result = administration.import([&](Blueprint& blueprint) {
      const bool has_users = file.contains("users") && !file.at("users").empty();
      if (is_new) add_first_account(settings.first_account, has_users, blueprint.records);
      read_definitions(file, catalog, {}, blueprint);
    });
    if (!result.conflicts.empty()) throw Invalid("{}", summary_of_conflicts(result));
    log_skipped(result, path);
    if (!path.empty()) log::at(log::Level::info, "{} is imported", path);
  } catch (const Invalid& mistake) {
    throw cannot_import(path, mistake);
  }
}

void log_skipped(const Blueprint& imported, std::string_view origin) {
  const std::size_t count = imported.skipped.size();
  for (const std::string& part : std::span{imported.skipped}.first(std::min(count, most_named))) {
    log::at(log::Level::warning, "{}: not imported: {}", origin, part);
  }
  if (count > most_named)
    log::at(log::Level::warning, "{}: not imported: {} more parts", origin, count - most_named);
}

std::string summary_of_conflicts(const Blueprint& refused) {
  const std::size_t count = refused.conflicts.size();
  std::string summary;
  for (const std::string& conflict :
       std::span{refused.conflicts}.first(std::min(count, most_named))) {
    summary.append(summary.empty() ? "" : "; ").append(conflict);
  }
  return count > most_named ? fmt::format("{}; and {} more", summary, count - most_named) : summary;
}

}  // namespace server
