#include <fstream>
#include <sstream>

#include "storage/records.hpp"
#include "tests/unit/disk.hpp"
#include "tests/unit/seeds.hpp"

namespace tests {
namespace {

namespace fs = std::filesystem;
using namespace routing;
using namespace std::string_view_literals;
using storage::StorageError;
using storage::Tag;

template <typename Record>
std::string encoded(const Record& record) {
  amqp::Writer out;
  storage::encode(out, record);
  return out.str();
}

template <typename Record>
void check_record(const Record& record, Record (*decode)(std::string_view)) {
  const std::string bytes = encoded(record);
  CHECK((decode(bytes) == record));
  CHECK_THROWS_AS(decode(bytes + '\0'), StorageError);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(decode(bytes.substr(0, size)), StorageError);
  }
}

TEST_CASE("definitions and summaries survive a round trip, and damaged ones throw", "[storage]") {
  const amqp::FieldTable arguments = amqp::FieldTable{}.add_integer("x-max-length", 5);
  check_record(ExchangeDefinition{"x", "topic", true, false, true, arguments},
               storage::decode_exchange);
  check_record(QueueDefinition{queue_id, "q", true, true, arguments, "marta"},
               storage::decode_queue);
  check_record(std::uint64_t{1} << 40U, storage::decode_number);
  LaneSummary lane{queue_id, 2, 3, 40, 5, {6, 7}, true, routing::WallTime{routing::Duration{8}},
                   {}};
  check_record(lane, storage::decode_lane);

  lane.holes = {{8, 9}, {10, 11}};
  CHECK((storage::decode_lane(encoded(lane)) == lane));
  const BindingDefinition binding{"x", DestinationKind::exchange, "y", "a.#", arguments};
  CHECK((storage::parse_binding_key(storage::binding_key(host_id, binding)) == binding));
}

TEST_CASE("the records of keys and groups survive a round trip, and damaged ones throw",
          "[storage]") {
  const WallTime time{Duration{9}};
  check_record(time, storage::decode_time);
  check_record(SeenSummary{queue_id, {3, 5}, time}, storage::decode_seen_summary);
  for (const SequenceRange generations : {SequenceRange{3, 6}, SequenceRange{3, 2}}) {
    CHECK_THROWS_AS(storage::decode_seen_summary(encoded(SeenSummary{queue_id, generations})),
                    StorageError);
  }

  GroupRecord group{queue_id, UINT64_MAX, first_blocked_lane + 1, 7};
  check_record(group, storage::decode_group);
  const std::size_t without_leader = encoded(group).size();
  group.leader = Position{retrying_lane, 8};
  const std::string bytes = encoded(group);
  CHECK((storage::decode_group(bytes) == group));
  CHECK_THROWS_AS(storage::decode_group(bytes + '\0'), StorageError);
  for (std::size_t size = without_leader + 1; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(storage::decode_group(bytes.substr(0, size)), StorageError);
  }
  for (const GroupRecord& misplaced : {GroupRecord{queue_id, 1, delayed_lane},
                                       GroupRecord{queue_id, 1, 0, 0, {{first_blocked_lane, 0}}}}) {
    CHECK_THROWS_AS(storage::decode_group(encoded(misplaced)), StorageError);
  }
}

Slot slot_of(const amqp::MessageRef& message) {
  return {.message = message, .body_size = static_cast<std::uint32_t>(message->body().size())};
}

Slot random_slot(Random& random) {
  if (random.percent(20)) return {.state = SlotState::settled};
  const auto part = [&] { return random.percent(90) ? "" : random.one_of({"a", "aa"}); };
  const std::string_view properties =
      random.percent(90) ? bare_envelope.properties : "\x08\0\x01"sv;
  const std::string_view notes = random.percent(90) ? "" : "\x01nV";
  Slot slot = slot_of(
      amqp::Message::make({part(), part(), properties, notes}, random.bytes(random.below(30))));
  slot.enqueued_at = WallTime{Duration{random.below(2)}};
  if (random.percent(30)) slot.expires_at = WallTime{Duration{random.below(1000)}};
  return slot;
}

bool are_alike(const Slot& a, const Slot& b) {
  if (!a.message || !b.message) return !a.message && !b.message && a.state == b.state;
  return a.message->has_envelope_of(*b.message) && a.message->body() == b.message->body() &&
         a.enqueued_at == b.enqueued_at && a.expires_at == b.expires_at &&
         a.body_size == b.body_size && a.returns == b.returns && a.doom == b.doom;
}

std::vector<Slot> decode_small_chunk(std::string_view bytes) {
  return storage::decode_chunk(
      bytes, [](storage::BodyId, std::span<char>) { throw StorageError("there is no such body"); });
}

TEST_CASE("a chunk and its state survive a round trip, and damaged ones throw", "[storage]") {
  for_each_seed(100, [](Random& random) {
    std::vector<Slot> slots(random.one_of<std::size_t>({1, 64, 65, max_chunk_messages}));
    for (Slot& slot : slots) slot = random_slot(random);
    const std::string bytes = encoded(std::span<const Slot>{slots});
    std::vector<Slot> read = decode_small_chunk(bytes);
    REQUIRE(std::ranges::equal(read, slots, are_alike));

    PutChunkState state;
    for (std::size_t index = 0; index < slots.size(); ++index) {
      Slot& slot = slots[index];
      if (random.percent(30)) {
        slot = {.state = SlotState::settled};
        state.settled.set(index);
      } else if (slot.message && random.percent(30)) {
        slot.returns = random.number();
        slot.doom = random.one_of({DeathReason::none, DeathReason::rejected});
        state.returned.push_back({static_cast<std::uint8_t>(index), slot.returns, slot.doom});
      }
    }
    storage::apply_chunk_state(encoded(state), read);
    CHECK(std::ranges::equal(read, slots, are_alike));

    CHECK_THROWS_AS(storage::apply_chunk_state(encoded(state) + '\0', read), StorageError);
    CHECK_THROWS_AS(decode_small_chunk(bytes.substr(0, random.below(bytes.size()))), StorageError);
    CHECK_THROWS_AS(decode_small_chunk(bytes + '\0'), StorageError);
  });
}

amqp::MessageRef large_message() {
  return amqp::Message::make(bare_envelope, Random{1}.bytes(amqp::large_body_size));
}

PutChunk put(ChunkKey key, const amqp::MessageRef& message) {
  return {Space::durable, key, {slot_of(message)}};
}

std::vector<LoadedChunk> chunks_of(Disk& disk, QueueId id) {
  return disk.engine().read(host_id, {id, ReadRange{0, {0, UINT64_MAX}}, SIZE_MAX}).chunks;
}

TEST_CASE("a large body is stored once, and goes with its last holder", "[storage]") {
  constexpr std::uint64_t holders = 20;
  const amqp::MessageRef message = large_message();
  Disk disk;
  for (std::uint64_t id = 1; id <= holders; id += 2) {
    disk.commit({put({QueueId{id}}, message), put({QueueId{id + 1}}, message->with({"other"}))});
  }
  CHECK(disk.message_keys()[Tag::body] == 1);

  for (std::uint64_t id = 2; id <= holders; id += 2) {
    disk.commit({DeleteChunk{Space::durable, {QueueId{id}}, false, true}});
    if (id < holders) disk.commit({Discard{Space::durable, QueueId{id + 1}, 0, {0, 1}}});
  }
  disk.sweep_all();
  CHECK((chunks_of(disk, queue_id).at(0).slots.at(0).message->body() == message->body()));

  disk.commit({DeleteChunk{Space::durable, {queue_id}, false, true}});
  CHECK(disk.message_keys().empty());
}

TEST_CASE("a sweep resumes after reopening, and spares what is outside its range", "[storage]") {
  constexpr Sequence count = 700;
  const amqp::MessageRef message = large_message();
  std::vector<Change> changes;
  for (Sequence first = 0; first < count; ++first) {
    changes.emplace_back(put({queue_id, 0, first}, message));
    changes.emplace_back(MoveDeadline{Space::durable, {queue_id, 0, first}, never, WallTime{}});
  }
  Disk disk;
  disk.commit(std::move(changes));
  disk.commit({Discard{Space::durable, queue_id, 0, {1, count - 1}}});

  int reopenings = 0;
  for (; disk.engine().has_sweeping(); disk.close(), ++reopenings) {
    REQUIRE(reopenings < 20);
    for (int step = 0; step <= reopenings && disk.engine().has_sweeping(); ++step) {
      disk.engine().sweep();
    }
  }
  CHECK(reopenings > 1);
  CHECK(chunks_of(disk, queue_id).size() == 2);
  const std::map<Tag, std::size_t> left{{Tag::chunk, 2},
                                        {Tag::deadline, 2},
                                        {Tag::body_reference, 2},
                                        {Tag::body, 1},
                                        {Tag::body_holders, 1}};
  CHECK((disk.message_keys() == left));
}

PutQueue put_queue(std::uint64_t id) { return {{QueueId{id}, fmt::format("queue-{}", id)}}; }

TEST_CASE("a key is read at its latest time, and goes with its generation", "[storage]") {
  const auto at = [](int time) { return WallTime{Duration{time}}; };
  const std::string binary{"a\0\xFF"sv};
  Disk disk;
  const auto times = [&] {
    const ReadSeen asked{{0, 2},
                         std::make_shared<std::vector<std::string>>(
                             std::vector<std::string>{"a", binary, "b", "c"})};
    return disk.engine().read(host_id, {queue_id, asked}).seen_at;
  };
  PutSeenKeys older{Space::durable, queue_id, 0, {{"a", at(1)}, {binary, at(2)}, {"b", at(3)}}};
  // So many are swept as a range.
  for (int filler = GENERATE(0, 3000); filler > 0; --filler) {
    older.keys.push_back({std::to_string(filler), at(1)});
  }
  disk.commit({older, PutSeenKeys{Space::durable, queue_id, 1, {{"a", at(4)}}},
               PutSeenKeys{Space::spill, queue_id, 1, {{"b", at(5)}}},
               PutSeenKeys{Space::durable, QueueId{2}, 0, {{"c", at(6)}}}});
  CHECK((times() == std::vector<SeenAt>{{at(4)}, {at(2)}, {at(3), at(5)}, {}}));

  disk.commit({Discard{Space::durable, queue_id, seen_keys_lane, {0, 1}}});
  disk.close();
  disk.sweep_all();
  CHECK((times() == std::vector<SeenAt>{{at(4)}, {}, {}, {}}));
  CHECK((disk.message_keys() == std::map<Tag, std::size_t>{{Tag::seen_key, 2}}));
}

TEST_CASE("a commit syncs its batches once, and only if one is durable", "[storage]") {
  Disk disk;
  storage::Engine& engine = disk.engine();
  const std::size_t before = disk.syncs.of_log;
  engine.commit(std::vector<storage::HostChanges>{{host_id, {CommitId{1}, {put_queue(1)}}},
                                                  {host_id, {CommitId{2}, {put_queue(2)}}}});
  CHECK(disk.syncs.of_log == before + 1);
  CHECK(disk.syncs.unsynced_log_bytes == 0);

  disk.commit({PutChunk{Space::spill, {queue_id}, {slot_of(large_message())}}});
  CHECK(disk.syncs.of_log == before + 1);
  CHECK(chunks_of(disk, queue_id).size() == 1);
  disk.close();
  CHECK(chunks_of(disk, queue_id).empty());
}

TEST_CASE("a failed sync throws, and so does every commit after it", "[storage]") {
  Disk disk;
  disk.commit({put_queue(1)});
  disk.syncs.fail = true;
  CHECK_THROWS_AS(disk.commit({put_queue(2)}), StorageError);
  disk.syncs.fail = false;
  CHECK_THROWS_AS(disk.commit({put_queue(3)}), StorageError);
}

fs::path log_of(const Disk& disk) {
  for (const auto& entry : fs::directory_iterator{disk.store_path()}) {
    if (entry.path().extension() == ".log") return entry.path();
  }
  throw std::logic_error("there is no write-ahead log");
}

TEST_CASE("recovery drops a torn end with a warning, and refuses a log that has lost a commit",
          "[storage]") {
  constexpr std::size_t count = 60;
  constexpr std::size_t sector_size = 512;
  Disk disk;
  disk.use_real_syncs();
  const fs::path witness = disk.store_path().parent_path() / "SYNCED";
  const fs::path earlier_witness = witness.string() + ".earlier";
  for (std::uint64_t id = 1; id <= count; ++id) {
    if (id == count) fs::copy_file(witness, earlier_witness);
    PutQueue change = put_queue(id);
    change.queue.arguments.add_text("filler", std::string(4 * sector_size, 'x'));
    disk.commit({change});
  }
  disk.close();
  const fs::path log = log_of(disk);
  std::ostringstream contents;
  contents << std::ifstream{log}.rdbuf();
  // The log may be padded with zeros.
  const std::size_t end = contents.str().find_last_not_of('\0');

  const auto check_is_refused = [&] {
    CHECK_THROWS_AS(disk.engine(), storage::DamageError);
    CHECK_THROWS_AS(disk.engine(), storage::DamageError);
  };

  SECTION("a torn end") {
    fs::rename(earlier_witness, witness);
    fs::resize_file(log, (end / sector_size - 1) * sector_size);
    SECTION("at the end of the file") {}
    SECTION("before padding") { fs::resize_file(log, contents.str().size()); }
    CHECK(disk.engine().recover(host_id).queues.size() == count - 1);
    CHECK(disk.warnings.size() == 1);
  }
  SECTION("padding alone") {
    fs::resize_file(log, contents.str().size() + 100 * sector_size);
    CHECK(disk.engine().recover(host_id).queues.size() == count);
    CHECK(disk.warnings.empty());
  }
  SECTION("a damaged length that points past the end") {
    constexpr std::size_t block_size = 64 * sector_size;
    constexpr std::size_t high_byte_of_length = 5;
    fs::resize_file(log, end + 1);
    const std::size_t last_block = end / block_size * block_size;
    std::fstream{log}.seekp(static_cast<std::streamoff>(last_block + high_byte_of_length))
        << '\x7F';
    check_is_refused();
  }
  SECTION("damage in the middle") {
    std::fstream{log}.seekp(static_cast<std::streamoff>(end / 2)) << "damaged bytes";
    check_is_refused();
    CHECK(fs::file_size(log) > end);
  }
  SECTION("an end that was synced") {
    fs::resize_file(log, end - 1);
    check_is_refused();
  }
  SECTION("no log at all") {
    fs::remove(log);
    check_is_refused();
  }
}

TEST_CASE("a body of many pieces comes back whole, or leaves nothing behind", "[storage]") {
  const amqp::MessageRef message = amqp::Message::make(bare_envelope, Random{1}.bytes(5 * mib + 1));
  Disk disk;
  disk.commit({put_queue(1)});
  const fs::path witness = disk.store_path().parent_path() / "SYNCED";
  disk.commit({put({queue_id}, message)});
  disk.close();

  SECTION("committed") {
    CHECK((chunks_of(disk, queue_id).at(0).slots.at(0).message->body() == message->body()));
    disk.commit({DeleteChunk{Space::durable, {queue_id}, false, true}});
  }
  SECTION("cut short") {
    fs::remove(witness);
    fs::resize_file(log_of(disk), 3 * mib + mib / 2);
    CHECK(chunks_of(disk, queue_id).empty());
  }
  CHECK(disk.message_keys().empty());
}

}  // namespace
}  // namespace tests
