#include "server/bench/report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<const char*, Stage Tally::*>, 3> stages{
    {{"published", &Tally::published},
     {"confirmed", &Tally::confirmed},
     {"delivered", &Tally::delivered}}};

constexpr std::array<std::pair<const char*, double>, 5> percentiles{
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}}};

double seconds_taken(const Tally& tally) {
  return to_seconds(std::max({tally.start, tally.published.latest, tally.confirmed.latest,
                              tally.delivered.latest}) -
                    tally.start);
}

// Over the whole run, so that messages which only reached a buffer do not count as speed.
double rate_of(const Stage& stage, const Tally& tally) {
  const double seconds = seconds_taken(tally);
  return seconds > 0 ? static_cast<double>(stage.count) / seconds : 0;
}

double microseconds_at(const Stage& stage, double share) {
  return std::chrono::duration<double, std::micro>{stage.latency.percentile(share)}.count();
}

// Leaves out the settings of an end that the run does not have.
Json shape_of(const Workload& workload) {
  Json shape{{"publishers", workload.publishers},
             {"queues", workload.queues},
             {"consumers", workload.consumers}};
  if (!workload.drains()) {
    shape.update({{"exchange_type", name_of(workload.routing)},
                  {"bindings", workload.bindings},
                  {"routing_keys", workload.routing_keys},
                  {"queue_type", workload.queue_type},
                  {"size", workload.size},
                  {"persistent", workload.persistent},
                  {"confirm_window", workload.confirm_window},
                  {"rate", workload.rate},
                  {"max_undelivered", workload.max_undelivered}});
  }
  if (!workload.fills()) {
    shape.update({{"consumer_connections", workload.consumer_connections},
                  {"prefetch", workload.prefetch},
                  {"ack_every", workload.ack_every},
                  {"random_acks", workload.random_acks}});
  }
  return shape;
}

void print_json(const Options& options, const Tally& tally) {
  Json report{{"workload", options.workload.name},
              {"broker", options.url.address()},
              {"shape", shape_of(options.workload)},
              {"seconds", seconds_taken(tally)},
              {"own_cpu_share", tally.own_cpu_share}};
  for (const auto& [name, member] : stages) {
    const Stage& stage = tally.*member;
    Json latency;
    if (stage.latency.count() > 0) {
      for (const auto& [label, share] : percentiles) latency[label] = microseconds_at(stage, share);
    }
    report[name] = {
        {"count", stage.count}, {"rate", rate_of(stage, tally)}, {"latency_us", latency}};
  }
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_row(const char* name, const Stage& stage, const Tally& tally) {
  fmt::print("{:<10}{:>12}{:>12.0f}", name, stage.count, rate_of(stage, tally));
  if (stage.latency.count() > 0) {
    for (const auto& point : percentiles) {
      fmt::print("{:>10.0f}", microseconds_at(stage, point.second));
    }
  }
  fmt::print("\n");
}

void print_table(const Options& options, const Tally& tally) {
  fmt::print("{:<10}{:>12}{:>12}", "", "messages", "per second");
  for (const auto& point : percentiles) fmt::print("{:>7} us", point.first);
  fmt::print("\n");
  for (const auto& [name, member] : stages) {
    if ((tally.*member).count > 0) print_row(name, tally.*member, tally);
  }
  fmt::print("{} took {:.2f} s, and this tool used {:.0f}% of a core. {}\n", options.workload.name,
             seconds_taken(tally), tally.own_cpu_share * 100,
             options.workload.fills() ? "The messages stay queued for drain."
                                      : "Every message arrived once and in order.");
}

}  // namespace

void Progress::print(Time now) {
  const double seconds = to_seconds(now - std::exchange(printed_, now));
  std::string line = fmt::format("{:>4.0f} s", to_seconds(now - tally_.start));
  for (std::size_t index = 0; index < stages.size(); ++index) {
    const std::uint64_t count = (tally_.*stages[index].second).count;
    const auto added = static_cast<double>(count - std::exchange(counts_[index], count));
    if (count > 0) line += fmt::format("  {} {:>8.0f}/s", stages[index].first, added / seconds);
  }
  fmt::print(stderr, "{}\n", line);
}

void print_report(const Options& options, const Tally& tally) {
  if (options.json) {
    print_json(options, tally);
  } else {
    print_table(options, tally);
  }
}

}  // namespace bench
