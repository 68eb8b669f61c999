#include "amqp/content.hpp"
#include "storage/stream_reader.hpp"
#include "storage/stream_records.hpp"
#include "tests/unit/seeds.hpp"
#include "tests/unit/simple_client.hpp"

namespace tests {
namespace {

using namespace std::chrono_literals;

amqp::FieldTable as_stream() { return amqp::FieldTable{}.add_text("x-queue-type", "stream"); }

void read_stream(Client& client, std::uint16_t prefetch, const amqp::FieldTable& arguments) {
  client.send(amqp::BasicQos{0, prefetch});
  client.send(amqp::BasicConsume{.queue = "s", .arguments = arguments});
}

std::vector<routing::Offset> offsets_for(const Client& client) {
  std::vector<routing::Offset> offsets;
  for (const Event& event : client.rig.events) {
    if (event.connection == client.id && event.is<amqp::BasicDeliver>()) {
      offsets.push_back(event.offset);
    }
  }
  return offsets;
}

TEST_CASE("the offset is spliced into any properties", "[codec][streams]") {
  for_each_seed(200, [](Random& random) {
    const auto maybe = [&]<typename T>(T value) {
      return random.percent(50) ? std::optional<T>{value} : std::nullopt;
    };
    amqp::FieldTable headers;
    if (random.percent(50)) headers.add_text("a", "b");
    auto wanted = headers;
    if (random.percent(30)) headers.add_text("x-stream-offset", "the publisher's");
    amqp::Properties properties{maybe(std::string_view{"text"}), maybe(std::string_view{"gzip"}),
                                std::nullopt, maybe(std::uint8_t{2}), maybe(std::uint8_t{7})};
    if (!headers.view().empty() || random.percent(50)) properties.headers = headers.view();
    properties.app_id = maybe(std::string_view{"app"});
    const std::uint64_t offset = random.number() / 2;
    amqp::Writer spliced;
    amqp::write_stream_header(spliced, 3, {9, properties.encode()}, offset);

    properties.headers =
        wanted.add_integer("x-stream-offset", static_cast<std::int64_t>(offset)).view();
    properties.delivery_mode = properties.delivery_mode.value_or(1);
    amqp::Writer encoded;
    amqp::write_content_header(encoded, 3, {9, properties.encode()});
    CHECK(spliced.view() == encoded.view());
  });
}

TEST_CASE("a stream delivers a message only once it is committed", "[routing][streams]") {
  Rig rig;
  Client client{rig};
  client.declare("s", true, as_stream());
  read_stream(client, 10, {});
  rig.settle();
  client.put("s", 2, 1);
  rig.settle_without_disk();
  CHECK(offsets_for(client).empty());
  rig.settle();
  CHECK(offsets_for(client) == std::vector<routing::Offset>{0, 1});
}

TEST_CASE("a new cursor is on disk before its consume-ok", "[routing][streams]") {
  Rig rig;
  Client client{rig};
  client.declare("s", true, as_stream());
  rig.settle();
  read_stream(client, 10, amqp::FieldTable{}.add_text("x-stream-group", "g"));
  rig.settle_without_disk();
  CHECK(client.received<amqp::BasicConsumeOk>() == 0);
  rig.settle();
  CHECK(client.received<amqp::BasicConsumeOk>() == 1);
}

TEST_CASE("a clock that is set back does not mislead a seek", "[routing][streams]") {
  Rig rig;
  Client client{rig};
  client.declare("s", true, as_stream());
  const auto start = floor<std::chrono::seconds>(rig.now()).time_since_epoch().count();
  for (const auto jump : {0s, 100s, -500s, 0s, 600s}) {
    rig.move_wall_clock(jump);
    client.put("s", 1, 1);
    rig.stirred_host().flush();
    rig.settle();
  }
  read_stream(client, 10, amqp::FieldTable{}.add_timestamp("x-stream-offset", start + 50));
  rig.settle();
  CHECK(offsets_for(client) == std::vector<routing::Offset>{1, 2, 3, 4});
}

void put_keyed(Client& client, std::string_view key, std::size_t size, std::size_t count = 1) {
  const auto headers = amqp::FieldTable{}.add_text("key", key);
  client.rig.send(client.id,
                  {count, {1, publish({"", "s"}, std::string(size, 'x'), {}, headers.view())}});
}

void let_upkeep_finish(Rig& rig) {
  for (int second = 0; second < 16; ++second) {
    rig.settle();
    rig.pass(300ms);
  }
}

amqp::FieldTable as_compacted() { return as_stream().add_text("x-stream-compaction-key", "key"); }

TEST_CASE("a burst of updates to one key pushes out no other", "[routing][streams]") {
  Rig rig;
  Client client{rig};
  client.declare("s", true, as_compacted().add_integer("x-max-length-bytes", 1000));
  put_keyed(client, "cold", 100);
  put_keyed(client, "hot", 100, 500);
  let_upkeep_finish(rig);
  CHECK(rig.report("s").ready.count == 2);
}

// Limit: Messages that compaction has yet to look at
TEST_CASE("a publisher waits while compaction is far behind", "[routing][streams]") {
  Rig rig;
  Client client{rig};
  client.declare("s", true, as_compacted());
  const auto commit_but_read_nothing = [&] {
    while (rig.turn() || rig.write_batches() || rig.report_commit()) {
    }
  };
  const auto [count, size] = GENERATE(std::pair{250'000, 1}, std::pair{1'100, 30'000});
  put_keyed(client, "k", size, count);
  commit_but_read_nothing();
  CHECK_FALSE(client.peer().throttled);
  put_keyed(client, "k", size, 100);
  commit_but_read_nothing();
  CHECK(client.peer().throttled);
  rig.pass(1s);
  rig.settle();
  CHECK_FALSE(client.peer().throttled);
}

TEST_CASE("no bystander waits for a compaction that a queue has fed", "[routing][streams]") {
  Rig rig;
  Client client{rig};
  Client bystander{rig};
  client.declare("s", true, as_compacted());
  client.declare("q", false,
                 amqp::FieldTable{}
                     .add_text("x-dead-letter-exchange", "")
                     .add_text("x-dead-letter-routing-key", "s"));
  client.put("q", 1, 1);
  rig.settle();
  put_keyed(client, "k", 30'000, 1'200);
  while (rig.turn() || rig.write_batches() || rig.report_commit()) {
  }
  REQUIRE(client.peer().throttled);

  routing::Rules rules;
  rules.policies.ordinary.push_back(std::make_shared<routing::Policy>(
      routing::Policy{"none",
                      *routing::Pattern::compile("^q"),
                      {routing::PolicyTarget::classic_queue},
                      0,
                      amqp::FieldTable{}.add_integer("max-length", 0)}));
  rig.set_rules(rules);
  bystander.send(amqp::BasicQos{});
  REQUIRE(rig.report("q").ready.count == 0);
  rig.turn();
  CHECK_FALSE(bystander.peer().throttled);
}

TEST_CASE("a reset brings back no value whose tombstone is gone", "[routing][streams]") {
  Rig rig;
  Client client{rig};
  client.declare("s", true, as_compacted());
  put_keyed(client, "other", 1);
  put_keyed(client, "deleted", 1);
  let_upkeep_finish(rig);
  read_stream(
      client, 1,
      amqp::FieldTable{}.add_text("x-stream-group", "g").add_text("x-stream-offset", "first"));
  rig.settle();
  put_keyed(client, "deleted", 0);
  for (const auto kind : {routing::StreamStart::Kind::next, routing::StreamStart::Kind::offset}) {
    REQUIRE(rig.stirred_host().carry_out({"", "s", "g", routing::StreamStart{kind}}));
    let_upkeep_finish(rig);
  }
  REQUIRE(rig.report("s").ready.count == 1);
  for (const routing::DeliveryTag tag : {1, 2}) {
    rig.send(client.id, {{1, routing::Settle{tag}}});
    rig.settle();
  }
  CHECK(offsets_for(client) == std::vector<routing::Offset>{0, 0});
}

// An index of chunks of one message each, a microsecond apart.
class CountingIndex final : public storage::StreamSource {
 public:
  void scan(std::string_view from, std::string_view to, const Visit& visit) const override {
    const auto offset_in = [](std::string_view key) {
      return amqp::load<routing::Offset>(&key[key.size() - sizeof(routing::Offset)]);
    };
    for (routing::Offset first = offset_in(from); first < offset_in(to); ++first) {
      ++visits;
      amqp::Writer value;
      storage::encode(value, routing::LogEntry{
                                 .size = 1, .newest = routing::WallTime{routing::Duration{first}}});
      if (!visit(storage::stream_index_key(host_id, queue_id, first), value.view())) return;
    }
  }
  void get_each(std::span<const std::string> /*keys*/, const Use& /*use*/) const override {}
  std::vector<routing::Slot> decode(routing::Sequence /*first*/,
                                    std::string_view /*value*/) override {
    return {};
  }

  mutable std::size_t visits = 0;
};

TEST_CASE("a seek among a trillion chunks looks at few", "[storage][streams]") {
  constexpr routing::Offset end = 1ULL << 40U;
  for_each_seed(20, [](Random& random) {
    const routing::Offset wanted = 1 + random.below(end - 1);
    const bool by_time = random.percent(50);
    routing::ReadLog asked{{by_time ? 0 : wanted, end}, routing::ReadLog::Detail::entries};
    if (by_time) asked.since = routing::WallTime{routing::Duration{wanted}};
    CountingIndex index;
    routing::Page page{{queue_id, asked}};
    storage::read_stream(index, host_id, asked, page);
    CHECK(page.log.at(0).entry.first == wanted);
    CHECK(index.visits <= (by_time ? 43 : routing::max_chunk_messages + 1));
  });
}

}  // namespace
}  // namespace tests
