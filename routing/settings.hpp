#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "routing/definitions.hpp"
#include "routing/rules/allowance.hpp"
#include "routing/rules/policy.hpp"
#include "routing/rules/quota.hpp"
#include "routing/types.hpp"

namespace routing {

// How much one virtual host, or one of its clients, may create.
struct Limits {
  std::size_t queues = 1'000'000;
  std::size_t exchanges = 1'000'000;
  std::size_t bindings = 10'000'000;
  std::size_t consumers_per_channel = 1'000'000;
  std::size_t cursors = 100'000;
};

// What an operator can change while the host runs, apart from grants.
struct Rules {
  Policies policies;
  QueueType default_type = QueueType::classic;
  std::optional<std::size_t> max_queues;
};

struct Settings {
  std::string name = "/";
  std::uint64_t seed = 0;                 // Of generated names.
  std::size_t message_memory = 64 * mib;  // For queued messages; the rest stay on disk.
  std::size_t write_memory = 16 * mib;    // For changes on their way to disk.
  // Once either budget is passed by this much, publishes wait in the middle of an input.
  std::size_t overrun_memory = Allowance::unlimited;
  std::shared_ptr<Allowances> allowances = std::make_shared<Allowances>();
  Duration consumer_timeout = std::chrono::minutes{30};
  // In a cluster a commit also shows that this node still leads, so every confirm waits for one.
  bool commits_for_every_confirm = false;
  Limits limits;
  Rules rules;
  std::function<UserQuotas(const std::string&)> quotas_of = [](const std::string& /*user*/) {
    return UserQuotas{};
  };
};

}  // namespace routing
