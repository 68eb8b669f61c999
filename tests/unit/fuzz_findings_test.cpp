// What tests/fuzz has found, each as the smallest case of its kind.

#include "server/catalog/catalog.hpp"
#include "storage/records.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/simple_client.hpp"

namespace tests {
namespace {

using namespace routing;
using namespace std::string_literals;
using server::Json;
using server::Kind;
using storage::DamageError;
using storage::Key;
using storage::Tag;

std::string bytes_of(const auto& record) {
  amqp::Writer out;
  storage::encode(out, record);
  return out.str();
}

std::string with_byte(std::string bytes, std::size_t index, char value) {
  bytes.at(index) = value;
  return bytes;
}

TEST_CASE("a stored definition with a malformed table or flag is damage", "[fuzz]") {
  const amqp::FieldTable cut_short{amqp::TableView{"\x01kS"}};
  CHECK_THROWS_AS(storage::decode_queue(bytes_of(QueueDefinition{.arguments = cut_short})),
                  DamageError);
  CHECK_THROWS_AS(storage::decode_exchange(
                      bytes_of(ExchangeDefinition{"x", "topic", true, false, false, cut_short})),
                  DamageError);
  for (const BindingDefinition& binding :
       {BindingDefinition{.arguments = cut_short}, BindingDefinition{.kind = DestinationKind{2}}}) {
    CHECK_THROWS_AS(storage::parse_binding_key(storage::binding_key(host_id, binding)),
                    DamageError);
  }

  constexpr std::size_t auto_delete = 9;
  const std::string sound = bytes_of(QueueDefinition{});
  CHECK(storage::decode_queue(with_byte(sound, auto_delete, 1)).auto_delete);
  CHECK_THROWS_AS(storage::decode_queue(with_byte(sound, auto_delete, 2)), DamageError);
  CHECK_THROWS_AS(storage::decode_exchange(bytes_of(ExchangeDefinition{"amq.topic", "topic"})),
                  DamageError);
  CHECK_THROWS_AS(
      storage::parse_chunk_key(Key{Tag::chunk, host_id, ChunkKey{}}.add(std::uint8_t{2})),
      DamageError);
}

TEST_CASE("a stored message that no consumer could read is damage", "[fuzz]") {
  const auto chunk = [](const amqp::Envelope& envelope, WallTime enqueued_at = {}) {
    const Slot slot{amqp::Message::make(envelope, ""), enqueued_at};
    return bytes_of(std::span{&slot, 1});
  };
  const std::string none = "\0\0"s;
  const std::string sound = chunk({.properties = none});
  CHECK(storage::decode_chunk(sound, {}).size() == 1);

  const std::string without_envelope = "\0\x01\x01\0\0\0\0"s;
  for (const std::string& damaged :
       {chunk({.properties = "\x80\0"s}), chunk({.properties = none, .notes = "\x01k?"}),
        chunk({.properties = none}, never), with_byte(sound, 2, '\x2b'), without_envelope, none}) {
    CHECK_THROWS_AS(storage::decode_chunk(damaged, {}), DamageError);
  }
}

TEST_CASE("a lane summary that contradicts itself is damage", "[fuzz]") {
  const LaneSummary full{.head = 2, .next = 9, .messages{7}, .holes{{2, 4}, {4, 9}}};
  CHECK((storage::decode_lane(bytes_of(full)) == full));
  for (const LaneSummary& lane :
       {LaneSummary{.head = 2, .next = 1}, LaneSummary{.head = 2, .next = 9, .messages{8}},
        LaneSummary{.next = UINT64_MAX}, LaneSummary{.oldest = never},
        LaneSummary{.next = 9, .holes{{4, 2}}}, LaneSummary{.next = 9, .holes{{4, 6}, {2, 3}}},
        LaneSummary{.next = 9, .holes{{4, 10}}}}) {
    CHECK_THROWS_AS(storage::decode_lane(bytes_of(lane)), DamageError);
  }
}

TEST_CASE("definitions that are under other keys, or clash, stop a start", "[fuzz]") {
  const QueueDefinition first{queue_id, "q", true};
  const auto recover = [](std::string_view key, const auto& record) {
    Recovered recovered;
    storage::recover_entry(key, bytes_of(record), recovered);
    return recovered;
  };
  CHECK(recover(Key{Tag::queue, host_id, queue_id}, first).queues.size() == 1);
  CHECK_THROWS_AS(recover(Key{Tag::queue, host_id, QueueId{2}}, first), DamageError);
  CHECK_THROWS_AS(recover(storage::exchange_key(host_id, "y"), ExchangeDefinition{"x"}),
                  DamageError);
  CHECK_THROWS_AS(recover(Key{Tag::lane, host_id, queue_id}.add(LaneId{1}), LaneSummary{queue_id}),
                  DamageError);

  const auto start = [&](const std::string& second_name, std::uint64_t last_id) {
    const QueueDefinition second{QueueId{2}, second_name, true};
    const VirtualHost host{{}, {.queues = {first, second}, .last_queue_id = QueueId{last_id}}, {}};
  };
  CHECK_NOTHROW(start("r", 2));
  CHECK_THROWS_AS(start("q", 2), std::runtime_error);
  CHECK_THROWS_AS(start("r", 1), std::runtime_error);
}

// Starts a host on a stopped rig's store. Unlike the rig's own, it may give warnings.
Effects effects_of_a_get(Rig& rig) {
  const Now now{{}, rig.now()};
  VirtualHost host{{}, rig.disk.engine().recover(host_id), now};
  host.update_grants({{"", Grant::everything()}});
  host.handle({ConnectionId{1},
               ClientInfo{1},
               {{1, request(amqp::ChannelOpen{})}, {1, request(amqp::BasicGet{"q"})}}},
              now);
  Effects all;
  for (int turn = 0; turn < 8; ++turn) {
    Effects effects;
    host.finish_turn(now, effects);
    if (effects.changes) host.committed(effects.changes->id, now);
    for (const Read& read : effects.reads) host.loaded(rig.disk.engine().read(host_id, read), now);
    std::ranges::move(effects.warnings, std::back_inserter(all.warnings));
    std::ranges::move(effects.outputs, std::back_inserter(all.outputs));
  }
  return all;
}

// Whether a queue of two stored messages is held up, once `damage` has been written over it.
bool is_held_up_by(const std::vector<Change>& damage) {
  Rig rig;
  Client client{rig};
  client.declare("q", true);
  client.put("q", 2, 1, persistent);
  rig.stop();
  rig.disk.commit(damage);
  const std::vector<std::string> warnings = effects_of_a_get(rig).warnings;
  return !warnings.empty() && warnings[0].find("held up") != std::string::npos;
}

TEST_CASE("a chunk that contradicts its summary holds up its queue, and no more", "[fuzz]") {
  CHECK_FALSE(is_held_up_by({PutLane{{.queue = queue_id, .next = 2, .messages{2, 2}}}}));
  CHECK(is_held_up_by({PutLane{{.queue = queue_id, .next = 2, .messages{1, 1}}}}));
  CHECK(is_held_up_by({PutChunkState{Space::durable, {queue_id}, 0b11}}));

  const ChunkKey without_summary{queue_id, 1, 0};
  const Slot slot{publish({}, "").message};
  CHECK(is_held_up_by(
      {PutLane{{.queue = queue_id, .next = 2, .messages{2, 2}, .has_deadlines = true}},
       PutChunk{Space::durable, without_summary, {slot}},
       MoveDeadline{Space::durable, without_summary, never, overdue}}));
}

TEST_CASE("a group whose blocked messages are missing holds up nothing", "[fuzz]") {
  Rig rig;
  Client client{rig};
  client.declare("q", true);
  client.put("q", 1, 1, persistent);
  rig.stop();
  rig.disk.commit(
      {PutLane{{.queue = queue_id, .lane = first_blocked_lane, .next = 1, .messages{1, 1}}}});
  const Effects effects = effects_of_a_get(rig);
  CHECK(effects.warnings.at(0).find("1 messages of the queue") != std::string::npos);
  CHECK(std::ranges::any_of(effects.outputs, [](const Output& output) {
    return std::ranges::any_of(output.effects, [](const auto& effect) {
      const auto* const send = std::get_if<Send>(&effect);
      return send != nullptr && send->content;
    });
  }));
}

bool starts_with_record(const server::RecordKey& key, const Json& record) {
  try {
    return !server::Catalog{{std::get<SetRecord>(server::to_changes({{key, record}})[0])}}.empty();
  } catch (const std::runtime_error&) {
    return false;
  }
}

TEST_CASE("a stored record that lacks a member, or has a wrong one, stops a start", "[fuzz]") {
  const std::map<server::RecordKey, std::string_view> records{
      {server::vhost_key("v"),
       R"({"id": 1, "name": "v", "description": "", "tags": [], "default_queue_type": "quorum"})"},
      {server::user_key("u"), R"({"name": "u", "password_hash": "", "tags": [], "limits": {},
         "hashing_algorithm": "rabbit_password_hashing_md5"})"},
      {{Kind::permission, "v", "u"},
       R"({"vhost": "v", "user": "u", "configure": "", "write": "", "read": ""})"},
      {{Kind::topic_permission, "v", "u", "x"},
       R"({"vhost": "v", "user": "u", "exchange": "x", "write": "", "read": ""})"},
      {{Kind::policy, "v", "p"}, R"({"vhost": "v", "name": "p", "pattern": "", "apply-to": "all",
         "priority": 0, "definition": {"expires": 1}})"},
      {{Kind::vhost_limits, "v"}, R"({"vhost": "v", "value": {"max-queues": 1}})"},
      {server::global_key("cluster_name"), R"({"name": "cluster_name", "value": "c"})"},
      {{Kind::internal, "", "import"}, R"({"file": "{}"})"},
      {{Kind::internal, "v", "deletion"}, R"({"id": 1})"}};
  for (const auto& [key, text] : records) {
    const Json sound = Json::parse(text);
    INFO(text);
    CHECK(starts_with_record(key, sound));
    CHECK_FALSE(starts_with_record({Kind{'?'}, key.vhost, key.name}, sound));
    Json with_stray = sound;
    with_stray.emplace(sound.contains("limits") ? "value" : "limits", Json::object());
    CHECK_FALSE(starts_with_record(key, with_stray));
    for (const auto& member : sound.items()) {
      // The last is a policy setting that nothing knows, or a limit.
      for (const Json& wrong : {Json{}, Json(0.5), Json::array({1}), Json{{"expirez", 1}}}) {
        Json record = sound;
        record[member.key()] = wrong;
        CHECK_FALSE(starts_with_record(key, record));
      }
    }
  }

  Json user = Json::parse(records.at(server::user_key("u")));
  CHECK_FALSE(starts_with_record(server::user_key("w"), user));
  user["hashing_algorithm"] = "rabbit_password_hashing_md2";
  CHECK_FALSE(starts_with_record(server::user_key("u"), user));
}

}  // namespace
}  // namespace tests
