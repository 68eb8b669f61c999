#include "tests/fuzz/store_seeds.hpp"

#include "server/catalog/blueprint.hpp"
#include "storage/keys.hpp"
#include "storage/records.hpp"
#include "tests/fuzz/catalog_checks.hpp"
#include "tests/fuzz/host.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/unit/requests.hpp"

namespace tests::fuzz {
namespace {

using namespace amqp;
using namespace std::chrono_literals;
using Actions = std::vector<routing::Command>;

Step entry(char tag, std::string_view rest_of_key, std::string_view value) {
  return {static_cast<std::uint8_t>(tag), Writer{}.short_string(rest_of_key).bytes(value).str()};
}

// What a real host stores for these commands, each in a batch of its own.
std::string stored_for(const Actions& commands, routing::Duration pause = {}) {
  MemoryStore store;
  Host host{store};
  host.open_channel();
  for (const routing::Command& command : commands) {
    host.send({command});
    host->flush();
    host.settle();
    host.pass(pause);
    host.settle();
  }
  Steps steps;
  for (const auto& [key, value] : store.entries) {
    steps.push_back(entry(key[0], key.substr(1 + sizeof(storage::HostId)), value));
  }
  return input_of(steps);
}

routing::Command command_for(const auto& method) { return {1, request(method)}; }

routing::Command declare(std::string name, const FieldTable& arguments = {}) {
  return command_for(
      QueueDeclare{.queue = std::move(name), .durable = true, .arguments = arguments});
}

routing::Command put(std::string_view body, routing::Duration ttl = routing::forever,
                     std::uint8_t priority = 0) {
  return {1, publish({"", "a"}, body, {ttl, priority, true})};
}

routing::Command job(std::string_view key) {
  return {1, publish({"", "a"}, key, {.persistent = true}, job_headers(key).view())};
}

std::string catalog_of(std::string_view definitions) {
  server::Blueprint blueprint;
  server::read_definitions(server::parse_json(definitions), server::Catalog{{}}, {}, blueprint);
  expect(blueprint.conflicts.empty(), "a seed has a conflict");
  (*blueprint.records.at(server::vhost_key("v")))["id"] = 1;
  blueprint.records[{server::Kind::internal, "", "last-host-id"}] = server::Json{{"id", 1}};
  Steps steps;
  for (const auto& [key, value] : as_stored(blueprint.records)) {
    steps.push_back(entry('R', key, *value));
  }
  return input_of(steps);
}

std::string leftovers() {
  Writer summary;
  storage::encode(summary, routing::LaneSummary{
                               .queue = routing::QueueId{1}, .next = 9, .holes{{2, 4}, {6, 8}}});
  return input_of({entry('S', Writer{}.u64(1).u8(0).u64(2).u64(4).view(), ""),
                   entry('L', Writer{}.u64(1).u8(0).view(), summary.view())});
}

}  // namespace

Inputs store_seeds() {
  const auto dead_letters = FieldTable{}
                                .add_text("x-dead-letter-exchange", "")
                                .add_text("x-dead-letter-routing-key", "b")
                                .add_integer("x-message-ttl", 5000);
  const auto get = command_for(BasicGet{"a"});
  const auto requeue = [](routing::DeliveryTag tag) {
    return routing::Command{1, routing::Settle{tag, false, routing::Outcome::requeue}};
  };
  return {
      stored_for({command_for(ExchangeDeclare{
                      .exchange = "e", .type = "x-consistent-hash", .durable = true}),
                  command_for(ExchangeDeclare{.exchange = "f", .type = "headers", .durable = true}),
                  declare("a"), command_for(QueueBind{"a", "e", "2"}),
                  command_for(QueueBind{"a", "amq.topic", "#"}),
                  command_for(ExchangeBind{"e", "f", "", false, table_of_every_type()})}),
      stored_for({declare("a"), put("one"), put(std::string(large_body_size, 'x')), put("", 2s)}),
      stored_for({declare("a", FieldTable{}.add_integer("x-max-priority", 2)), put("low"),
                  put("high", 9s, 2)}),
      stored_for({declare("a", dead_letters), declare("b"), put("dead", 0s), put("soon", 1s)}),
      stored_for({declare("a", FieldTable{}.add_text("x-queue-type", "quorum")),
                  command_for(TxSelect{}),
                  put("1"),
                  put("2"),
                  put("3", 3s),
                  command_for(TxCommit{}),
                  get,
                  get,
                  {1, routing::Settle{1}},
                  requeue(2),
                  command_for(TxCommit{})}),
      stored_for({declare("a", job_queue_arguments()), job("1"), job("2"), job("3"), get, get}),
      stored_for({declare("a", job_queue_arguments()), job("1"), job("2"), get, requeue(1), get}),
      stored_for({declare("a", stream_arguments()), command_for(BasicQos{0, 1}), job("1"), job("2"),
                  command_for(BasicConsume{.queue = "a", .arguments = reader_arguments()}),
                  job("1"), put(std::string(large_body_size, 'x'))},
                 2s),
      leftovers(),
      catalog_of(R"({"vhosts": [{"name": "v", "limits": {"max-queues": 1}}], "policies": [{"name":
        "p", "vhost": "v", "pattern": "", "definition": {"expires": 9}}], "global_parameters":
        [{"name": "cluster_name", "value": "c"}]})"),
      catalog_of(R"({"vhosts": [{"name": "v"}], "users": [{"name": "u", "tags": "monitoring",
        "password_hash": "BwEJAwyGCusS4ePkScBCOpRQFNI=", "limits": {"max-channels": 1}}],
        "permissions": [{"user": "u", "vhost": "v", "configure": "", "write": "a", "read": ".*"}],
        "topic_permissions": [{"user": "u", "vhost": "v", "exchange": "e", "write": "",
        "read": "{vhost}"}]})")};
}

}  // namespace tests::fuzz
