#include "tests/unit/simulation/jobs/plan.hpp"

namespace tests::simulation::jobs {
namespace {

using namespace std::chrono_literals;

template <typename T>
std::optional<T> perhaps(Random& random, std::size_t chance, std::initializer_list<T> choices) {
  return random.percent(chance) ? std::optional{random.one_of(choices)} : std::nullopt;
}

Plan any_morgue(Random& random) {
  Plan plan;
  plan.is_quorum = random.percent(20);
  plan.has_groups = random.percent(40);
  // Some are below the shortest generation of keys, which is 30 s, and some above.
  plan.cache_ttl = perhaps<Duration>(random, 60, {50ms, 2s, 30s, 45s, 300s});
  plan.backoff = perhaps<Duration>(random, 45, {0ms, 20ms, 400ms});
  plan.retry_type = random.one_of({"all", "all", "failed", "returned"});
  plan.visibility_timeout = perhaps<Duration>(random, 25, {30ms, 500ms, 40s});
  plan.max_priority = perhaps<std::int64_t>(random, 45, {1, 3});
  return plan;
}

Plan any_work_queue(Random& random) {
  Plan plan = any_morgue(random);
  plan.is_durable = plan.is_quorum || random.percent(90);
  plan.has_groups = random.percent(75);
  plan.has_groups_by_policy = !plan.has_groups && random.percent(40);
  plan.dead_letters = random.percent(85);
  plan.ttl = perhaps<Duration>(random, 25, {0ms, 100ms, 900ms, 40s});
  plan.delivery_limit = perhaps<std::int64_t>(random, 25, {0, 1, 3});
  plan.max_length = perhaps<std::int64_t>(random, 25, {1, 5, 40});
  plan.overflow = random.one_of({"drop-head", "drop-head", "reject-publish", "reject-publish-dlx"});
  return plan;
}

}  // namespace

amqp::QueueDeclare Plan::declaration(const std::string& name) const {
  amqp::QueueDeclare method{.queue = name, .durable = is_durable};
  amqp::FieldTable& arguments = method.arguments;
  for (const auto& [key, time] : {std::pair{"x-cache-ttl", cache_ttl},
                                  {"x-message-ttl", ttl},
                                  {"x-delayed-retry-min", backoff},
                                  {"x-visibility-timeout", visibility_timeout}}) {
    if (time) arguments.add_integer(key, *time / 1ms);
  }
  for (const auto& [key, number] : {std::pair{"x-max-priority", max_priority},
                                    {"x-delivery-limit", delivery_limit.value_or(-1)},
                                    {"x-max-length", max_length}}) {
    if (number) arguments.add_integer(key, *number);
  }
  if (is_quorum) arguments.add_text("x-queue-type", "quorum");
  if (has_groups) arguments.add_boolean("x-message-groups", true);
  if (cache_ttl) arguments.add_boolean("x-message-deduplication", true);
  if (backoff) arguments.add_text("x-delayed-retry-type", retry_type);
  if (max_length) arguments.add_text("x-overflow", overflow);
  if (dead_letters) {
    arguments.add_text("x-dead-letter-exchange", "").add_text("x-dead-letter-routing-key", morgue);
  }
  return method;
}

Plans any_plans(Random& random) {
  Plans plans{{morgue, any_morgue(random)}, {"work", any_work_queue(random)}};
  if (random.percent(40)) plans.emplace("other", any_work_queue(random));
  return plans;
}

}  // namespace tests::simulation::jobs
