#include "routing/rules/policy.hpp"

#include <algorithm>
#include <array>

#include "routing/arguments.hpp"
#include "routing/exchange/exchange.hpp"
#include "routing/queue/queue_options.hpp"

namespace routing {
namespace {

using amqp::FieldTable;
using amqp::FieldValue;
using amqp::TableView;

enum class Kind : std::uint8_t {
  queue_limit,
  queue_setting,
  queue_hint,  // Our queue meets each choice's promise as it is.
  exchange_setting,
};

struct Key {
  std::string_view name;
  Kind kind;

  std::string argument() const {
    return fmt::format("{}{}", kind == Kind::exchange_setting ? "" : "x-", name);
  }
};

constexpr std::array<Key, 32> keys{{
    {"alternate-exchange", Kind::exchange_setting},
    {"cache-ttl", Kind::queue_setting},
    {"consumer-timeout", Kind::queue_limit},
    {"dead-letter-exchange", Kind::queue_setting},
    {"dead-letter-routing-key", Kind::queue_setting},
    {"dead-letter-strategy", Kind::queue_hint},
    {"delayed-retry-factor", Kind::queue_setting},
    {"delayed-retry-jitter", Kind::queue_setting},
    {"delayed-retry-max", Kind::queue_setting},
    {"delayed-retry-min", Kind::queue_setting},
    {"delayed-retry-type", Kind::queue_setting},
    {"delivery-limit", Kind::queue_limit},
    {"expires", Kind::queue_limit},
    {"hash-header", Kind::exchange_setting},
    {"hash-property", Kind::exchange_setting},
    {"initial-cluster-size", Kind::queue_hint},
    {"max-age", Kind::queue_limit},
    {"max-length", Kind::queue_limit},
    {"max-length-bytes", Kind::queue_limit},
    {"max-priority", Kind::queue_limit},
    {"message-deduplication", Kind::queue_setting},
    {"message-groups", Kind::queue_setting},
    {"message-ttl", Kind::queue_limit},
    {"overflow", Kind::queue_setting},
    {"queue-leader-locator", Kind::queue_hint},
    {"queue-mode", Kind::queue_hint},
    {"queue-version", Kind::queue_hint},
    {"quorum-initial-group-size", Kind::queue_hint},
    {"single-active-consumer", Kind::queue_setting},
    {"stream-filter-size-bytes", Kind::queue_hint},
    {"stream-max-segment-size-bytes", Kind::queue_hint},
    {"visibility-timeout", Kind::queue_limit},
}};

const Key& key_named(std::string_view name) { return *std::ranges::find(keys, name, &Key::name); }

// A negative delivery limit means none, and compares as the highest.
std::uint64_t size_of_limit(FieldValue limit) {
  const auto age = parse_interval(limit.text().value_or(""));
  return static_cast<std::uint64_t>(age ? age->count() : limit.integer().value_or(-1));
}

// Whether `weaker` should stand in for what `stronger` has under `name`.
bool prevails(const Key& key, FieldValue weaker, TableView stronger, std::string_view name) {
  // A message is hashed by a header or by a property, so either excludes both.
  if (name.starts_with("hash-")) {
    return !stronger.find("hash-header") && !stronger.find("hash-property");
  }
  const auto rival = stronger.find(name);
  return !rival || (key.kind == Kind::queue_limit && size_of_limit(weaker) < size_of_limit(*rival));
}

// One that was written with queues in mind must not cut a stream's history with its byte limit.
bool suits(const Policy& policy, PolicyTarget target) {
  if (std::ranges::find(policy.targets, target) == policy.targets.end()) return false;
  for (const auto& [name, value] :
       target == PolicyTarget::stream ? policy.definition.view() : TableView{}) {
    if (!takes_argument(QueueType::stream, key_named(name).argument())) return false;
  }
  return true;
}

PolicyRef best_of(const std::vector<PolicyRef>& policies, std::string_view name,
                  PolicyTarget target, Effort& effort) {
  // Even a pattern that fails at once costs about this much.
  constexpr std::size_t least_steps = 10;
  effort.steps += least_steps * policies.size();
  PolicyRef best;
  for (const PolicyRef& policy : policies) {
    if ((best && policy->priority <= best->priority) || !suits(*policy, target)) continue;
    const auto matches = policy->pattern.try_match(name, &effort.steps);
    if (!matches) effort.abandoned = policy;
    if (matches.value_or(false)) best = policy;
  }
  return best;
}

}  // namespace

FieldTable AppliedPolicies::definition() const {
  const TableView stronger = of_operator ? of_operator->definition.view() : TableView{};
  FieldTable kept;
  for (const auto& [name, value] : ordinary ? ordinary->definition.view() : TableView{}) {
    if (prevails(key_named(name), value, stronger, name)) kept.add(name, value);
  }
  return amqp::overlay(stronger, kept.view());
}

FieldTable AppliedPolicies::merged_with(TableView arguments) const {
  const FieldTable settings = definition();
  const auto is_set = [&](const std::string& name) {
    return arguments.find("x-" + name) || settings.view().find(name);
  };
  const bool dead_letters = is_set("dead-letter-exchange");
  const bool backs_off = is_set("delayed-retry-min");
  const QueueType type = type_named_in(arguments);
  FieldTable kept;
  for (const auto& [name, value] : settings.view()) {
    const Key& key = key_named(name);
    if (key.kind == Kind::queue_hint || !takes_argument(type, key.argument()) ||
        (name == "dead-letter-routing-key" && !dead_letters) ||
        (name == "cache-ttl" && !is_set("message-deduplication")) ||
        (name.starts_with("delayed-retry-") && !backs_off)) {
      continue;
    }
    if (prevails(key, value, arguments, key.argument())) kept.add(key.argument(), value);
  }
  return amqp::overlay(arguments, kept.view());
}

AppliedPolicies Policies::select(std::string_view name, PolicyTarget target, Effort& effort) const {
  return {best_of(ordinary, name, target, effort), best_of(of_operator, name, target, effort)};
}

std::vector<std::string_view> policy_keys() {
  std::vector<std::string_view> names(keys.size());
  std::ranges::transform(keys, names.begin(), &Key::name);
  return names;
}

// A setting is valid if the argument that it stands for is.
amqp::MaybeError check_policy_setting(std::string_view key, FieldValue value) {
  const Key& known = key_named(key);
  const std::string subject = "a policy";
  FieldTable arguments;
  arguments.add(known.argument(), value);
  if (known.kind == Kind::exchange_setting) {
    return Exchange::make({.type = "x-consistent-hash", .arguments = arguments}, subject).failure();
  }
  if (takes_argument(QueueType::quorum, known.argument())) {
    arguments.add_text("x-queue-type", "quorum")
        .add_text("x-dead-letter-exchange", "")
        .add_boolean("x-message-deduplication", true)
        .add_integer("x-delayed-retry-min", 1);
  } else {
    arguments.add_text("x-queue-type", "stream");
  }
  return QueueOptions::parse(arguments.view(), subject).failure();
}

}  // namespace routing
