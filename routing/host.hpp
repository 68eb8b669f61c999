#pragma once

#include "routing/client/access.hpp"
#include "routing/client/direct_replies.hpp"
#include "routing/core/context.hpp"
#include "routing/core/name_generator.hpp"
#include "routing/dead_letter.hpp"
#include "routing/router.hpp"
#include "routing/rules/grant.hpp"
#include "routing/topology.hpp"

namespace routing {

// A virtual host, as its clients' channels and its operators see it.
struct Host {
  Host(Settings settings, Recovered&& recovered, Now now)
      : context(std::move(settings), now),
        topology(context, std::move(recovered)),
        router(topology),
        names(context.settings.seed),
        direct_replies(names) {}

  // Lets the queues act on all that has happened, as far as this turn's fuel goes.
  void catch_up() {
    send_on_dead_letters();
    // No client is throttled for what queues do by themselves.
    TaskList* const relief = context.publisher_must_wait_in;
    for (; context.fuel > 0 && !context.queue_work.empty(); --context.fuel) {
      context.queue_work.run_first();
      send_on_dead_letters();
    }
    context.publisher_must_wait_in = relief;
  }
  // Requires: no queue is at work.
  void send_on_dead_letters() {
    if (!context.dead_letters.empty()) route_dead_letters(context, topology, router);
  }
  // Null if the user has no access.
  Grants::mapped_type grant_of(const std::string& user) const {
    const auto found = grants.find(user);
    return found == grants.end() ? nullptr : found->second;
  }

  Context context;
  Topology topology;
  Router router;
  NameGenerator names;
  DirectReplies direct_replies;
  Grants grants;
};

// For an operator, who has no connection. `user` must outlast it.
inline Access access_of(const Host& host, const std::string& user) {
  Access access{host.context, user};
  access.set_grant(host.grant_of(user));
  return access;
}

}  // namespace routing
