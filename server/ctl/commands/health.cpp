#include "server/ctl/call.hpp"
#include "server/ctl/commands/all.hpp"

namespace ctl {
namespace {

void run_check(const Call& call, std::string_view check) {
  const Target broker{fmt::format("health/checks/{}", check), "the broker"};
  call.report(call.get(broker).at("status").get<std::string>(), broker);
}

}  // namespace

Command health_command() {
  return {"health",
          "Check the broker's health, without a login",
          {{"ready",
            "",
            "Exit with 1 unless the broker can take messages",
            [](Call& call) { run_check(call, "ready-to-serve-clients"); },
            {},
            Scope::broker},
           {"alive",
            "",
            "Exit with 1 unless the broker answers, be it during an alarm",
            [](Call& call) { run_check(call, "is-alive"); },
            {},
            Scope::broker},
           {"in-sync",
            "",
            "Exit with 1 unless all of a cluster's members are in sync",
            [](Call& call) { run_check(call, "cluster-in-sync"); },
            {},
            Scope::broker}},
          /*needs_login=*/false};
}

}  // namespace ctl
