#include "server/bench/topology.hpp"

#include <random>

#include "server/bench/event_loop.hpp"

namespace bench {
namespace {

// After a failure the broker may be gone for good, and the user is waiting for the reason.
constexpr std::chrono::seconds patience_after_failure{5};

// `index`, as wide as the largest of `count` indexes.
std::string padded(std::uint64_t index, std::uint64_t count) {
  return fmt::format("{:0{}}", index, std::to_string(count - 1).size());
}

}  // namespace

Topology::Topology(const Options& options) : options_(options), workload_(options.workload) {
  const std::string unique = fmt::format("bench-{:08x}", std::random_device{}());
  const std::string& name = workload_.queue_name.empty() ? unique : workload_.queue_name;
  const std::uint64_t count = workload_.queues;
  for (std::uint64_t index = 0; index < count; ++index) {
    queues_.push_back(count == 1 ? name : fmt::format("{}-{}", name, padded(index, count)));
    if (workload_.routing == Routing::direct) routes_.push_back({queues_.back(), index});
  }
  if (workload_.routing != Routing::direct && !workload_.drains()) exchange_ = unique;
  if (workload_.routing == Routing::fanout) routes_.push_back({"", 0});
  for (std::uint64_t index = 0; index < workload_.routing_keys; ++index) {
    routes_.push_back(
        {fmt::format("stock.{}.quote", padded(index, workload_.bindings)), index % count});
  }
}

void Topology::declare() {
  EventLoop loop{options_.url, options_.timeout};
  Connection& connection = loop.connect();
  loop.settle("logging in");
  const amqp::ChannelNumber channel = connection.open_channel(*this);
  owns_queues_ = workload_.queue_name.empty();
  request_queues(connection, channel);
  loop.settle("declaring queues");
  // RabbitMQ counts a stream's messages only every few seconds.
  if (workload_.drains() && workload_.uses_streams()) {
    backlog_ = std::max(backlog_, workload_.messages);
  }
  check_backlog();
  owns_queues_ = !workload_.drains();
  if (!exchange_.empty()) request_bindings(connection, channel);
  loop.settle("binding queues");
  loop.close_all();
}

void Topology::request_queues(Connection& connection, amqp::ChannelNumber channel) const {
  amqp::QueueDeclare declare{.passive = workload_.drains(), .durable = true};
  if (!workload_.queue_type.empty()) {
    declare.arguments.add_text("x-queue-type", workload_.queue_type);
  }
  for (const std::string& queue : queues_) {
    declare.queue = queue;
    connection.request(channel, declare);
  }
}

void Topology::request_bindings(Connection& connection, amqp::ChannelNumber channel) const {
  const bool topic = workload_.routing == Routing::topic;
  connection.request(channel,
                     amqp::ExchangeDeclare{exchange_, std::string{name_of(workload_.routing)}});
  const std::uint64_t count = topic ? workload_.bindings : workload_.queues;
  for (std::uint64_t index = 0; index < count; ++index) {
    amqp::QueueBind bind{queues_[index % queues_.size()], exchange_};
    if (topic) {
      bind.routing_key = fmt::format("stock.{}.{}", padded(index, count), "*#"[index % 2]);
    }
    connection.request(channel, bind);
  }
}

bool Topology::on_frame(const amqp::Frame& frame, Time /*now*/) {
  if (amqp::id_of(frame.payload) != amqp::QueueDeclareOk::id) return false;
  const auto queue = decode<amqp::QueueDeclareOk>(frame.payload);
  if (queue.consumer_count > 0) fail("queue {} has a consumer already", queue.queue);
  if (queue.message_count > 0 && !workload_.drains()) {
    fail("queue {} holds {} messages already; drain it, or choose another --queue-name",
         queue.queue, queue.message_count);
  }
  backlog_ += queue.message_count;
  return false;
}

void Topology::check_backlog() const {
  if (!workload_.drains()) return;
  if (workload_.messages > 0 && backlog_ != workload_.messages) {
    fail("the backlog is {} messages, not {}", backlog_, workload_.messages);
  }
  if (backlog_ == 0) fail("there is nothing to drain in {}; run fill first", queues_.front());
}

void Topology::remove(bool succeeded) {
  if (!succeeded && !owns_queues_) return;
  EventLoop loop{options_.url, succeeded
                                   ? options_.timeout
                                   : std::min<Duration>(options_.timeout, patience_after_failure)};
  Connection& connection = loop.connect();
  loop.settle("logging in to clean up");
  const amqp::ChannelNumber channel = connection.open_channel(*this);
  if (!exchange_.empty()) connection.request(channel, amqp::ExchangeDelete{exchange_});
  if (!succeeded || !workload_.keep_queues) {
    for (const std::string& queue : queues_) connection.request(channel, amqp::QueueDelete{queue});
  }
  loop.settle("deleting queues");
  loop.close_all();
}

}  // namespace bench
