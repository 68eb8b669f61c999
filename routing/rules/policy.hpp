#pragma once

#include <memory>
#include <string>
#include <vector>

#include "amqp/field_table.hpp"
#include "routing/rules/pattern.hpp"

namespace routing {

// The queues are in the order of QueueType.
enum class PolicyTarget : std::uint8_t { classic_queue, quorum_queue, stream, exchange };

// Arguments for every queue or exchange whose name matches.
struct Policy {
  std::string name;
  Pattern pattern;
  std::vector<PolicyTarget> targets;
  std::int64_t priority = 0;
  amqp::FieldTable definition;  // Each key has passed check_policy_setting().
};
using PolicyRef = std::shared_ptr<const Policy>;

// The policies in force on one queue or exchange; either may be null.
struct AppliedPolicies {
  // Both definitions as one.
  amqp::FieldTable definition() const;
  // Of two limits the lower holds. Otherwise an argument beats the operator policy, and that the
  // ordinary one.
  amqp::FieldTable merged_with(amqp::TableView arguments) const;

  explicit operator bool() const { return ordinary || of_operator; }
  bool operator==(const AppliedPolicies&) const = default;

  PolicyRef ordinary;
  PolicyRef of_operator;
};

// What it took to choose among policies.
struct Effort {
  std::size_t steps = 0;
  PolicyRef abandoned;  // One whose pattern gave up, and so did not match.
};

struct Policies {
  // Of each kind, the match with the highest priority; of equals, the first.
  AppliedPolicies select(std::string_view name, PolicyTarget target, Effort& effort) const;

  std::vector<PolicyRef> ordinary;
  std::vector<PolicyRef> of_operator;
};

std::vector<std::string_view> policy_keys();
// Requires: `key` is one of policy_keys().
amqp::MaybeError check_policy_setting(std::string_view key, amqp::FieldValue value);

}  // namespace routing
