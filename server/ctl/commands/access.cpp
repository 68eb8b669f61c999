// Users, virtual hosts, their limits, and permissions.

#include "server/cli/files.hpp"
#include "server/ctl/commands/all.hpp"
#include "server/ctl/views.hpp"
#include "server/text.hpp"

namespace ctl {
namespace {

using Text = std::string_view;

Target user(const Call& call) {
  return {"users/" + step(call["USER"]), fmt::format("user '{}'", call["USER"])};
}

Target vhost(const Call& call) {
  return {"vhosts/" + step(call["VHOST"]), fmt::format("virtual host '{}'", call["VHOST"])};
}

// The broker keeps any tag, so a misspelt one would silently grant nothing.
Json user_tags(const std::vector<std::string>& lists) {
  constexpr std::array<Text, 5> known{"administrator", "monitoring", "policymaker", "management",
                                      "impersonator"};
  Json tags = Json::array();
  for (const std::string& items : lists) {
    for (const Text tag : server::list_items(items)) {
      if (const Text meant = server::nearest(tag, known); server::is_misspelling(tag, meant)) {
        refuse("unknown tag '{}'; the nearest is '{}'", tag, meant);
      }
      tags.push_back(tag);
    }
  }
  return tags;
}

Json with_new_password(const Call& call, const Json& tags) {
  call.refuse_both("--new-password", "--no-password");
  if (call.has("--no-password")) return {{"tags", tags}, {"password_hash", ""}};
  const auto given = call.find("--new-password");
  if (given == "") refuse("--new-password is empty; --no-password sets none");
  return {{"tags", tags}, {"password", given ? *given : server::cli::read_new_password()}};
}

void show_user(Call& call) {
  Json record = call.get(user(call));
  record["has_password"] = !record.value("password_hash", "").empty();
  record.erase("password_hash");
  show(call, record);
}

void add_user(Call& call) {
  const Target target = user(call);
  const Json tags = user_tags(call.all("--tags"));
  if (const Reply found = call.try_send({"GET", target.route}); found.status != 404) {
    call.check(found, target);
    throw std::runtime_error(target.name + " exists; see leveret users --help to change it");
  }
  call.put(target, with_new_password(call, tags));
}

// The API replaces a user's password and tags together, so these two send back the other.
void set_password(Call& call) {
  call.put(user(call), with_new_password(call, call.get(user(call)).at("tags")));
}

void set_tags(Call& call) {
  const Json tags = user_tags(call.all("TAG"));
  const Json record = call.get(user(call));
  call.put(user(call), {{"tags", tags},
                        {"password_hash", record.at("password_hash")},
                        {"hashing_algorithm", record.at("hashing_algorithm")}});
}

void add_vhost(Call& call) {
  Json body = Json::object();
  for (const auto& [flag, key] : {std::pair{"--description", "description"},
                                  {"--default-queue-type", "default_queue_type"}}) {
    if (call.has(flag)) body[key] = call[flag];
  }
  for (const std::string& items : call.all("--tags")) {
    Json& tags = body.emplace("tags", Json::array()).first.value();
    for (const Text tag : server::list_items(items)) tags.push_back(tag);
  }
  call.put(vhost(call), body, body.empty() ? "unchanged" : "updated");
}

Target limit(const Call& call) {
  const bool of_user = call.has("USER");
  return {fmt::format("{}-limits/{}/{}", of_user ? "user" : "vhost",
                      step(call[of_user ? "USER" : "VHOST"]), step(call["LIMIT"])),
          fmt::format("{} of {}", call["LIMIT"], (of_user ? user(call) : vhost(call)).name)};
}

void set_limit(Call& call) {
  call.put(limit(call), {{"value", *call.integer("NUMBER", -1, INT32_MAX)}}, "set");
}

void clear_limit(Call& call) { call.remove(limit(call), "cleared"); }

Target permissions(const Call& call, Text kind = "permissions") {
  return call.in_vhost(fmt::format("{}/{}/{}", kind, step(call.vhost()), step(call["USER"])),
                       fmt::format("{} of user '{}'", kind, call["USER"]));
}

void list_permissions(Call& call) {
  list(call, call.collection("permissions", "vhosts/{}/permissions"),
       "vhost,user,configure,write,read");
}

void set_permissions(Call& call) {
  call.put(permissions(call),
           {{"configure", call["CONFIGURE"]}, {"write", call["WRITE"]}, {"read", call["READ"]}});
}

void list_topic_permissions(Call& call) {
  list(call, call.collection("topic-permissions", "vhosts/{}/topic-permissions"),
       "vhost,user,exchange,write,read");
}

void set_topic_permissions(Call& call) {
  call.put(permissions(call, "topic-permissions"),
           {{"exchange", call["EXCHANGE"]}, {"write", call["WRITE"]}, {"read", call["READ"]}});
}

void clear_topic_permissions(Call& call) {
  const Target all = permissions(call, "topic-permissions");
  call.remove(call.has("EXCHANGE") ? all + "/" + step(call["EXCHANGE"]) : all, "cleared");
}

Command of_whole_broker(Command command) {
  for (Action& action : command.actions) action.scope = Scope::broker;
  return command;
}

}  // namespace

Command users_command() {
  constexpr Flag given{"--new-password", "TEXT", "The password (default: from standard input)"};
  constexpr Flag none{"--no-password", "", "Allow no login by password"};
  return of_whole_broker(
      {"users",
       "Manage users, their passwords, tags and limits",
       {{"list", "", "List users",
         [](Call& call) { list(call, {"users", "users"}, "name,tags,limits"); }, list_flags()},
        {"show", "USER", "Show a user", show_user},
        {"add",
         "USER",
         "Add a user, with a password from standard input",
         add_user,
         {{"--tags", "TAG,...", "administrator, monitoring, policymaker, management", true},
          given,
          none}},
        {"password",
         "USER",
         "Set a user's password from standard input",
         set_password,
         {given, none}},
        {"tags", "USER [TAG...]", "Replace a user's tags", set_tags},
        {"delete", "USER", "Delete a user", [](Call& call) { call.remove(user(call)); }},
        {"limits", "", "List the limits of users",
         [](Call& call) { list(call, {"user-limits", "limits"}, "user,value:limits"); },
         list_flags()},
        {"set-limit", "USER LIMIT NUMBER", "Set max-connections, max-channels or max-queues",
         set_limit},
        {"clear-limit", "USER LIMIT", "Remove a limit", clear_limit}}});
}

Command vhosts_command() {
  return of_whole_broker(
      {"vhosts",
       "Manage virtual hosts and their limits",
       {{"list", "", "List virtual hosts",
         [](Call& call) {
           list(call, {"vhosts", "virtual hosts"},
                "name,messages,default_queue_type,tags,description");
         },
         list_flags()},
        {"show", "VHOST", "Show all about a virtual host",
         [](Call& call) { show(call, call.get(vhost(call))); }},
        {"add",
         "VHOST",
         "Add a virtual host, or change its settings",
         add_vhost,
         {{"--description", "TEXT", "What it is for"},
          {"--tags", "TAG,...", "Its tags", true},
          {"--default-queue-type", "TYPE", "classic, quorum or stream"}}},
        {"delete", "VHOST", "Delete a virtual host and all in it",
         [](Call& call) { call.remove(vhost(call)); }},
        {"limits", "", "List the limits of virtual hosts",
         [](Call& call) { list(call, {"vhost-limits", "limits"}, "vhost,value:limits"); },
         list_flags()},
        {"set-limit", "VHOST LIMIT NUMBER", "Set max-connections or max-queues", set_limit},
        {"clear-limit", "VHOST LIMIT", "Remove a limit", clear_limit}}});
}

Command permissions_command() {
  return {"permissions",
          "Manage permissions and topic permissions",
          {{"list", "", "List permissions", list_permissions, list_flags()},
           {"show", "USER", "Show a user's permissions",
            [](Call& call) { show(call, call.get(permissions(call))); }},
           {"set", "USER CONFIGURE WRITE READ", "Set the patterns of the names that a user may use",
            set_permissions},
           {"clear", "USER", "Take a virtual host from a user",
            [](Call& call) { call.remove(permissions(call), "cleared"); }},
           {"topics", "", "List topic permissions", list_topic_permissions, list_flags()},
           {"set-topic", "USER EXCHANGE WRITE READ", "Set the patterns of a user's routing keys",
            set_topic_permissions},
           {"clear-topic", "USER [EXCHANGE]", "Remove those patterns, for one exchange or for all",
            clear_topic_permissions}}};
}

}  // namespace ctl
