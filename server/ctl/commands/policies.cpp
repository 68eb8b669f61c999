#include "server/ctl/commands/all.hpp"
#include "server/ctl/views.hpp"

namespace ctl {
namespace {

Target policy(const Call& call) {
  const bool of_operator = call.has("--operator");
  return call.in_vhost(fmt::format("{}policies/{}/{}", of_operator ? "operator-" : "",
                                   step(call.vhost()), step(call["NAME"])),
                       fmt::format("{}policy '{}'", of_operator ? "operator " : "", call["NAME"]));
}

void list_policies(Call& call) {
  list(call,
       call.has("--operator") ? call.collection("operator-policies", "operator-policies/{}")
                              : call.collection("policies", "policies/{}"),
       "vhost,name,pattern,apply-to,priority,definition");
}

void set_policy(Call& call) {
  Json body{{"pattern", call["PATTERN"]},
            {"definition", call.settings("SETTING")},
            {"priority", call.integer("--priority", INT32_MIN, INT32_MAX).value_or(0)}};
  if (const auto targets = call.find("--apply-to")) body["apply-to"] = *targets;
  call.put(policy(call), body);
}

}  // namespace

Command policies_command() {
  constexpr Flag of_operator{"--operator", "", "Operator policies instead"};
  return {"policies",
          "Manage policies and operator policies",
          {{"list", "", "List policies", list_policies, list_flags({of_operator})},
           {"show",
            "NAME",
            "Show a policy",
            [](Call& call) { show(call, call.get(policy(call))); },
            {of_operator}},
           {"set",
            "NAME PATTERN SETTING...",
            "Set a policy; a setting is KEY=VALUE or a JSON object",
            set_policy,
            {of_operator,
             {"--priority", "N", "The highest of the matching policies applies (default 0)"},
             {"--apply-to", "KIND",
              "all (default), queues, classic_queues, quorum_queues, streams, exchanges"}}},
           {"clear",
            "NAME",
            "Remove a policy",
            [](Call& call) { call.remove(policy(call), "cleared"); },
            {of_operator}}}};
}

}  // namespace ctl
