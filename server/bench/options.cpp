#include "server/bench/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "server/bench/failure.hpp"
#include "server/bench/stamp.hpp"
#include "server/text.hpp"

namespace bench {
namespace {

// The part of a run that a flag acts on. A flag for a part that is absent is refused.
enum class Needs : std::uint8_t { nothing, publishers, consumers, both_ends, acks, topic };

struct CountFlag {
  const char* name;
  std::uint64_t Workload::* field;
  std::uint64_t least;
  std::uint64_t most;
  Needs needs;
  const char* help;
};

constexpr CountFlag count_flags[] = {
    {"--publishers", &Workload::publishers, 0, Stamp::max_publishers, Needs::nothing,
     "Publishers, each with its own connection; 0 reads back a backlog"},
    {"--queues", &Workload::queues, 1, 100'000, Needs::nothing, "Queues"},
    {"--consumers", &Workload::consumers, 0, 100'000, Needs::nothing,
     "Consumers in all (one per queue); 0 leaves a backlog"},
    {"--consumer-connections", &Workload::consumer_connections, 1, 100'000, Needs::consumers,
     "Connections that the consumers share (one each)"},
    {"--bindings", &Workload::bindings, 1, 10'000'000, Needs::topic,
     "Wildcard bindings of the topic exchange, of which one matches each message"},
    {"--routing-keys", &Workload::routing_keys, 1, 10'000'000, Needs::topic,
     "Topic routing keys to use in turn (one per binding)"},
    {"--size", &Workload::size, Stamp::size, 128 << 20, Needs::publishers, "Bytes in a body"},
    {"--confirm-window", &Workload::confirm_window, 0, 1'000'000, Needs::publishers,
     "Unconfirmed messages per publisher; 0 turns confirms off"},
    {"--prefetch", &Workload::prefetch, 0, 65'535, Needs::acks,
     "Unacknowledged messages per consumer; 0 for no limit"},
    {"--ack-every", &Workload::ack_every, 0, 1'000'000, Needs::consumers,
     "Deliveries that one ack covers; 0 for no-ack mode"},
    {"--random-acks", &Workload::random_acks, 1, 10'000'000, Needs::consumers,
     "Hold this many deliveries per consumer, and acknowledge them in random order"},
    {"--rate", &Workload::rate, 0, 1'000'000'000, Needs::publishers,
     "Messages a second over all publishers; 0 for as fast as possible"},
    {"--messages", &Workload::messages, 1, Stamp::max_sequence, Needs::nothing,
     "Messages to publish, or for drain, that the queues must hold"},
    {"--max-undelivered", &Workload::max_undelivered, 1, 1'000'000'000, Needs::both_ends,
     "Messages published but not yet delivered (50000; 500 at 64 KiB)"}};

// What `workload` lacks of `needs`, or nothing.
std::string_view lacking(const Workload& workload, Needs needs) {
  if (needs == Needs::nothing) return {};
  const bool for_consumers = needs == Needs::consumers || needs == Needs::acks;
  const bool for_publishers = needs == Needs::publishers || needs == Needs::topic;
  if (workload.drains() && !for_consumers) return "publishers";
  if (workload.fills() && !for_publishers) return "consumers";
  if (needs == Needs::acks && workload.ack_every == 0) return "acks (--ack-every)";
  if (needs == Needs::topic && workload.routing != Routing::topic) return "--exchange-type topic";
  return {};
}

class CommandLine {
 public:
  CommandLine();
  std::optional<Options> parse(int argc, const char* const* argv);

 private:
  void add(const char* name, const char* kind, Needs needs, const char* help);
  void add_switch(const char* name, Needs needs, const char* help);
  bool has(const char* name) const { return app_.count(name) > 0; }
  std::string text(const char* name) const { return app_.get_option(name)->results().front(); }
  template <typename Number>
  Number number(const char* name, Number least, Number most) const;
  std::string short_text(const char* name) const;

  void list_workloads() const;
  Workload chosen_workload() const;
  void override_counts(Workload& workload) const;
  void override_others(Workload& workload) const;
  void refuse_idle_flags(const Workload& workload) const;

  CLI::App app_{"Loads an AMQP 0-9-1 broker, and checks that each message arrives once, in order.",
                "leveret bench"};
  std::vector<std::pair<const char*, Needs>> flags_;
};

CommandLine::CommandLine() {
  add("workload", "NAME", Needs::nothing, "One of --list (fast-1k); the flags override its shape");
  add("--url", "URL", Needs::nothing, "The broker (amqp://guest:guest@127.0.0.1:5672/)");
  add_switch("--list", Needs::nothing, "List the workloads");
  add_switch("--json", Needs::nothing, "Print the result as JSON");
  for (const CountFlag& flag : count_flags) add(flag.name, "N", flag.needs, flag.help);
  add("--duration", "SECONDS", Needs::publishers, "How long to publish (10)");
  add_switch("--persistent", Needs::publishers, "Publish persistent messages");
  add_switch("--transient", Needs::publishers, "Publish transient messages");
  add("--exchange-type", "TYPE", Needs::publishers,
      "direct (the default exchange), fanout or topic");
  add("--queue-type", "TYPE", Needs::nothing, "The queues' x-queue-type, such as quorum");
  add("--queue-name", "NAME", Needs::nothing, "The queue's name, or the prefix of several");
  add_switch("--keep-queues", Needs::consumers, "Do not delete the emptied queues");
  add("--timeout", "SECONDS", Needs::nothing, "Fail if the broker stalls for this long (30)");
  app_.get_option("--persistent")->excludes("--transient");
  app_.get_option("--random-acks")->excludes("--ack-every");
}

void CommandLine::add(const char* name, const char* kind, Needs needs, const char* help) {
  app_.add_option(name)->description(help)->type_name(kind);
  flags_.emplace_back(name, needs);
}

void CommandLine::add_switch(const char* name, Needs needs, const char* help) {
  app_.add_flag(name)->description(help)->disable_flag_override();
  flags_.emplace_back(name, needs);
}

template <typename Number>
Number CommandLine::number(const char* name, Number least, Number most) const {
  const std::string digits = text(name);
  const auto value = server::to_number<Number>(digits);
  const bool is_in_range = value && *value >= least && *value <= most;
  if (!is_in_range) {
    fail("{} takes a number from {} to {}, not '{}'", name, least, most, digits);
  }
  return *value;
}

std::string CommandLine::short_text(const char* name) const {
  constexpr std::size_t longest = 240;  // Leaves room in a short string for a queue's number.
  std::string value = text(name);
  if (value.empty() || value.size() > longest || !amqp::is_utf8(value)) {
    fail("{} takes 1 to {} bytes of UTF-8", name, longest);
  }
  return value;
}

void CommandLine::list_workloads() const {
  if (app_.parse_order().size() > 1) fail("--list takes no other arguments");
  for (const Workload& workload : named_workloads()) {
    fmt::print("{:<20}{}\n", workload.name, workload.summary);
  }
}

Workload CommandLine::chosen_workload() const {
  const std::string name = has("workload") ? text("workload") : "fast-1k";
  const auto all = named_workloads();
  const auto found = std::ranges::find(all, name, &Workload::name);
  if (found == all.end()) fail("there is no workload '{}'; --list shows them", name);
  Workload workload = *found;
  override_counts(workload);
  override_others(workload);
  refuse_idle_flags(workload);
  workload.complete();
  workload.validate();
  return workload;
}

void CommandLine::override_counts(Workload& workload) const {
  for (const CountFlag& flag : count_flags) {
    if (has(flag.name)) workload.*flag.field = number(flag.name, flag.least, flag.most);
  }
  if (!has("--consumers") && !workload.fills()) workload.consumers = workload.queues;
  if (has("--random-acks")) workload.ack_every = 1;
}

void CommandLine::override_others(Workload& workload) const {
  // Either limit replaces the workload's own; given both, the first one reached ends the run.
  if (has("--messages")) workload.duration_seconds = 0;
  if (has("--duration")) workload.duration_seconds = number("--duration", 0.001, 1e7);
  if (!has("--messages") && (has("--duration") || workload.drains())) workload.messages = 0;
  if (has("--persistent") || has("--transient")) workload.persistent = has("--persistent");
  workload.keep_queues = has("--keep-queues");
  if (has("--queue-type")) workload.queue_type = short_text("--queue-type");
  if (has("--queue-name")) workload.queue_name = short_text("--queue-name");
  if (!has("--exchange-type")) return;
  for (const Routing routing : {Routing::direct, Routing::fanout, Routing::topic}) {
    workload.routing = routing;
    if (name_of(routing) == text("--exchange-type")) return;
  }
  fail("--exchange-type takes direct, fanout or topic, not '{}'", text("--exchange-type"));
}

void CommandLine::refuse_idle_flags(const Workload& workload) const {
  for (const auto& [name, needs] : flags_) {
    const std::string_view absent = lacking(workload, needs);
    if (has(name) && !absent.empty()) fail("{} has no effect without {}", name, absent);
  }
}

std::optional<Options> CommandLine::parse(int argc, const char* const* argv) {
  try {
    app_.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app_.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail("{}", error.what());
  }
  if (has("--list")) {
    list_workloads();
    return std::nullopt;
  }
  Options options{.workload = chosen_workload(), .json = has("--json")};
  if (has("--url")) options.url = Url::parse(text("--url"));
  if (has("--timeout")) options.timeout = from_seconds(number("--timeout", 0.1, 1e7));
  return options;
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  return CommandLine{}.parse(argc, argv);
}

}  // namespace bench
