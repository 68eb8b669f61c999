#include "server/bench/workload.hpp"

#include <algorithm>
#include <vector>

#include "server/bench/failure.hpp"

namespace bench {
namespace {

constexpr std::string_view own_backlog = "bench-backlog";

// Bounds the tables that have an entry for each publisher and queue, consumer or pending confirm.
constexpr std::uint64_t max_table_size = 10'000'000;

Workload safe(Workload workload) {
  workload.persistent = true;
  if (workload.confirm_window == 0) workload.confirm_window = 1000;
  if (workload.prefetch == 0) workload.prefetch = 1000;
  if (workload.ack_every == 0) workload.ack_every = 1;
  return workload;
}

// 50,000 small messages, and for large ones as many bytes as 500 of 64 KiB.
std::uint64_t default_max_undelivered(std::uint64_t size) {
  if (size < 16 * 1024) return 50'000;
  return std::max<std::uint64_t>(4, 500 * 65'536 / size);
}

void require(bool condition, std::string_view complaint) {
  if (!condition) fail("{}", complaint);
}

}  // namespace

std::span<const Workload> named_workloads() {
  // clang-format off
  static const std::vector<Workload> all{
      {.name = "fast-16", .summary = "16 B, transient, no-ack, no confirms", .size = 16},
      {.name = "fast-1k", .summary = "1 KiB, transient, no-ack, no confirms"},
      {.name = "fast-64k", .summary = "64 KiB, transient, no-ack, no confirms", .size = 65'536},
      safe({.name = "safe-16", .summary = "16 B, persistent, 1,000 unconfirmed, one ack per 100",
            .size = 16, .ack_every = 100}),
      safe({.name = "safe-1k", .summary = "1 KiB, persistent, 1,000 unconfirmed, ack each"}),
      safe({.name = "safe-one-by-one", .summary = "1 KiB, persistent, 1 unconfirmed, ack each",
            .confirm_window = 1}),
      safe({.name = "safe-64-publishers",
            .summary = "1 KiB, persistent, 64 publishers with 1 unconfirmed each",
            .publishers = 64, .confirm_window = 1}),
      safe({.name = "safe-100-queues",
            .summary = "1 KiB, persistent, 100 publishers, queues and consumers",
            .publishers = 100, .queues = 100, .consumers = 100, .confirm_window = 100,
            .prefetch = 100}),
      {.name = "fanout-10", .summary = "256 B, transient, copied to 10 queues and consumers",
       .queues = 10, .consumers = 10, .routing = Routing::fanout, .size = 256},
      {.name = "topic-10k", .summary = "256 B, transient, one of 10,000 wildcard bindings matches",
       .routing = Routing::topic, .bindings = 10'000, .size = 256},
      {.name = "latency", .summary = "1 KiB at 10,000 a second, transient, ack each",
       .ack_every = 1, .rate = 10'000},
      safe({.name = "fill", .summary = "2 million of 100 B, persistent, left in their queue",
            .consumers = 0, .size = 100, .duration_seconds = 0, .messages = 2'000'000}),
      safe({.name = "drain", .summary = "reads back what fill left, one ack per 100",
            .publishers = 0, .ack_every = 100, .duration_seconds = 0}),
      safe({.name = "append", .summary = "as fill, into a stream",
            .consumers = 0, .size = 100, .duration_seconds = 0, .messages = 2'000'000,
            .queue_type = "stream"}),
      safe({.name = "replay", .summary = "reads what append left from its start, one ack per 100",
            .publishers = 0, .ack_every = 100, .duration_seconds = 0, .queue_type = "stream"})};
  // clang-format on
  return all;
}

std::string_view name_of(Routing routing) {
  if (routing == Routing::direct) return "direct";
  return routing == Routing::fanout ? "fanout" : "topic";
}

void Workload::complete() {
  if (routing != Routing::topic) bindings = 0;
  if (routing == Routing::topic && bindings == 0) bindings = queues;
  if (routing_keys == 0) routing_keys = bindings;
  if (consumer_connections == 0) consumer_connections = consumers;
  if (max_undelivered == 0 && !fills()) max_undelivered = default_max_undelivered(size);
  if (ack_every == 0) prefetch = 0;
  if (fills()) keep_queues = true;
  if (queue_name.empty() && (fills() || drains())) queue_name = own_backlog;
}

void Workload::validate() const {
  require(!fills() || !drains(), "a run needs --publishers or --consumers");
  require(drains() || duration_seconds > 0 || messages > 0, "a run needs --duration or --messages");
  require(!drains() || ack_every > 0 || queue_name == own_backlog,
          "draining a --queue-name needs acks (--ack-every), or it could destroy others' messages");
  require(fills() || consumers >= queues, "--consumers must be 0, or at least --queues");
  require(consumer_connections <= consumers, "--consumer-connections must not exceed --consumers");
  require(publishers * std::max({queues, consumers, confirm_window}) <= max_table_size,
          "--publishers times --queues, --consumers or --confirm-window must not exceed 10000000");
  if (uses_streams() && !fills()) {
    require(consumers == queues,
            "--consumers must equal --queues, since each reads all of a stream");
    require(prefetch > 0, "reading a stream needs --prefetch and --ack-every");
  }
  if (routing == Routing::topic) {
    require(bindings >= queues, "--bindings must be at least --queues");
    require(routing_keys >= queues && routing_keys <= bindings,
            "--routing-keys must be between --queues and --bindings");
  }
  if (prefetch > 0 && !fills()) {
    require(ack_every <= prefetch, "--ack-every must not exceed --prefetch, or deliveries stop");
    require(random_acks < prefetch, "--random-acks must be below --prefetch, or deliveries stop");
  }
}

}  // namespace bench
