#pragma once

#include <map>
#include <optional>
#include <string>

#include "amqp/methods.hpp"
#include "routing/commands.hpp"
#include "tests/unit/random.hpp"

namespace tests::simulation::jobs {

using routing::Duration;
using routing::forever;

// Takes the dead letters of the other queues. Nothing is published to it, or dies in it unasked.
inline constexpr const char* morgue = "morgue";

// One queue's arguments.
struct Plan {
  amqp::QueueDeclare declaration(const std::string& name) const;
  bool stores(const routing::Traits& traits) const {
    return is_durable && (traits.persistent || is_quorum);
  }
  bool drops_head() const { return max_length && overflow == "drop-head"; }
  bool refuses() const { return max_length && !drops_head(); }

  bool is_durable = true;
  bool is_quorum = false;
  bool has_groups = false;
  bool has_groups_by_policy = false;  // Now and then, so that no order is promised.
  bool dead_letters = false;
  std::optional<Duration> cache_ttl;  // If it deduplicates.
  std::optional<Duration> ttl;
  std::optional<Duration> backoff;
  std::optional<Duration> visibility_timeout;
  std::optional<std::int64_t> max_priority;
  std::optional<std::int64_t> delivery_limit;
  std::optional<std::int64_t> max_length;
  std::string overflow;
  std::string retry_type;
};
using Plans = std::map<std::string, Plan>;

Plans any_plans(Random& random);

}  // namespace tests::simulation::jobs
