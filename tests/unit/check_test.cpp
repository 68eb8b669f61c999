#include <fstream>
#include <sstream>

#include "server/catalog/record_survey.hpp"
#include "server/catalog/records.hpp"
#include "storage/check/directory.hpp"
#include "storage/database.hpp"
#include "tests/unit/disk.hpp"
#include "tests/unit/seeds.hpp"

namespace tests {
namespace {

namespace fs = std::filesystem;
using namespace routing;
using storage::Batch;
using storage::Key;
using storage::Tag;
using storage::check::Keep;
using storage::check::Report;

constexpr ChunkKey expiring{queue_id, 0, 0};
constexpr ChunkKey large{queue_id, 0, 2};
constexpr WallTime deadline{Duration{7}};
const std::vector<std::string> no_findings;

fs::path root_of(const Disk& disk) { return disk.store_path().parent_path(); }

fs::path log_in(const fs::path& store) {
  const fs::directory_iterator files{store};
  return std::find_if(begin(files), end(files),
                      [](const auto& file) { return file.path().extension() == ".log"; })
      ->path()
      .filename();
}

Report survey_of(const fs::path& root, const Keep& keep = [](auto, const auto&) {}) {
  Report report;
  storage::check::Salvage store{root, report};
  survey(store, [](storage::HostId) { return "/"; }, keep, report);
  return report;
}

std::string findings_in(const Report& report) {
  std::string text;
  for (const std::string& finding : report.findings) text += finding + '\n';
  return text;
}

// Gives the report on a damaged store, which must have that finding, and a sound store's directory.
std::pair<Report, fs::path> rebuild(Disk& disk, std::string_view finding) {
  const storage::check::Directory directory{root_of(disk)};
  Report report;
  const fs::path built = directory.build_new_store(
      [&](const Keep& keep) { report = survey_of(directory.path(), keep); });
  INFO(findings_in(report));
  CHECK(findings_in(report).find(finding) != std::string::npos);
  CHECK(survey_of(built).findings == no_findings);
  return {report, built};
}

Slot message_of(std::size_t size, WallTime expires_at = never) {
  return {amqp::Message::make(bare_envelope, std::string(size, 'x')),
          {},
          expires_at,
          static_cast<std::uint32_t>(size)};
}

// Two unsettled messages, and one of every kind of key that serves them.
void stock(Disk& disk) {
  disk.commit({PutExchange{{"shop", "direct", true}}, PutQueue{{queue_id, "orders", true}},
               PutBinding{{"shop", DestinationKind::queue, "orders"}},
               PutChunk{Space::durable, expiring, {message_of(5), message_of(5, deadline)}},
               PutChunkState{Space::durable, expiring, 1},
               MoveDeadline{Space::durable, expiring, never, deadline},
               PutChunk{Space::durable, large, {message_of(mib + 1)}},
               PutLane{{queue_id, 0, 0, 3, 0, {2, 5 + mib + 1}, true}}});
  disk.close();
}

void edit(const Disk& disk, const std::function<void(Batch&)>& change) {
  storage::Database database{Space::durable, disk.store_path(), {}};
  Batch batch;
  change(batch);
  database.write(batch, /*sync=*/false);
}

TEST_CASE("any key that is missing or malformed is found, and repaired", "[check]") {
  struct Case {
    std::string key;
    std::string finding;
    std::uint64_t intact = 2;
  };
  const auto of = [](const Key& key) { return std::string{key.view()}; };
  const Case one = GENERATE_REF(values<Case>({
      {storage::exchange_key(host_id, "shop"), "exchange 'shop': it is lost, and so are its"},
      {of({Tag::queue, host_id, queue_id}), "queue 'recovered-1': this name is made up"},
      {of({Tag::last_queue_id, host_id}), "its last queue id is too low"},
      {of(Key{Tag::lane, host_id, queue_id}.add(LaneId{0})), "its count of messages is lost", 2},
      {of({Tag::chunk, host_id, expiring}), "queue 'orders': messages lost: 1, intact: 1", 1},
      {of(storage::chunk_state_key(host_id, expiring)), "settled messages that are back: 1", 3},
      {of(storage::body_piece_key(1, mib)), "messages lost: 1", 1},
      {of({Tag::body_reference, host_id, large}), "indexes disagree"},
      {of(storage::body_key(Tag::body_holders, 1)), "who holds each large body"},
      {of(Key{Tag::last_body_id}), "who holds each large body"},
  }));
  const bool is_missing = GENERATE(true, false);
  Disk disk;
  stock(disk);
  edit(disk, [&](Batch& batch) { is_missing ? batch.erase(one.key) : batch.put(one.key, "junk"); });

  const auto [report, built] = rebuild(disk, one.finding);
  CHECK(report.intact == one.intact);
  CHECK(survey_of(built).intact == one.intact);
}

// Three messages in two chunks, a fourth that compaction has removed, and a cursor.
void stock_stream(Disk& disk) {
  LogChunk small;
  for (int count = 0; count < 3; ++count) small.add(message_of(5));
  small.entry = {0, 3, {2, 10}, 14, 21, {}, false, 1};
  LogChunk big{{.first = 3}};
  big.add(message_of(mib));
  disk.commit({PutQueue{{queue_id, "events", true, false,
                         amqp::FieldTable{}.add_text("x-queue-type", "stream")}},
               PutChunk{Space::durable, {queue_id, stream_lane, 0}, small.slots},
               PutChunk{Space::durable, {queue_id, stream_lane, 3}, big.slots},
               PutLogEntry{queue_id, small.entry}, PutLogEntry{queue_id, big.entry},
               SetLatest{queue_id, {{"k", small.place_of(1)}}}, PutCursor{{queue_id, "c", 4, 4}},
               PutStream{{queue_id, 0, 4, {3, mib + 10}, mib + 16, {}, {}, 4, {}, mib + 16}}});
  disk.close();
}

TEST_CASE("a stream's damage is found, and its repair keeps the offsets", "[check][streams]") {
  struct Case {
    std::string key;
    std::string finding;
    std::uint64_t intact = 3;
    std::size_t cursors = 1;
  };
  const auto of = [](const Key& key) { return std::string{key.view()}; };
  const Case one = GENERATE_REF(values<Case>({
      {of({Tag::queue, host_id, queue_id}), "queue 'recovered-1': this name is made up"},
      {of({Tag::stream, host_id, queue_id}), "its count of messages is lost"},
      {of({Tag::chunk, host_id, {queue_id, stream_lane, 0}}), "messages lost: 2, intact: 1", 1},
      {of({Tag::chunk, host_id, {queue_id, stream_lane, 3}}), "messages lost: 1, intact: 2", 2},
      {of(storage::stream_index_key(host_id, queue_id, 0)), "messages that are back: 1", 4},
      {of(storage::stream_index_key(host_id, queue_id, 3)), "indexes disagree"},
      {storage::text_key(Tag::latest, host_id, queue_id, "k"), "indexes disagree"},
      {storage::text_key(Tag::cursor, host_id, queue_id, "c"), "cursors lost: 1", 3, 0},
  }));
  Disk disk;
  stock_stream(disk);
  REQUIRE(survey_of(root_of(disk)).findings == no_findings);
  edit(disk, [&](Batch& batch) { batch.put(one.key, "junk"); });

  const auto [report, built] = rebuild(disk, one.finding);
  const Recovered repaired = storage::Engine{{.directory = built}}.recover(host_id);
  REQUIRE(repaired.streams.size() == 1);
  CHECK(repaired.streams.front().next == 4);
  CHECK(repaired.streams.front().messages.count == one.intact);
  CHECK(repaired.cursors.size() == one.cursors);
  CHECK(repaired.queues.at(0).arguments.view().find_text("x-queue-type") == "stream");
}

TEST_CASE("a key too many, or a wrong index, is found", "[check]") {
  Disk disk;
  stock(disk);
  REQUIRE(survey_of(root_of(disk)).findings == no_findings);
  const auto put = [&](std::string_view key, std::string_view value = {}) {
    edit(disk, [&](Batch& batch) { batch.put(key, value); });
  };
  const auto move_deadline = [&](const ChunkKey& chunk, WallTime from, WallTime to) {
    disk.commit({MoveDeadline{Space::durable, chunk, from, to}});
  };
  SECTION("an unknown tag") { put("z"); }
  SECTION("a short key") { put(Key{Tag::chunk, host_id, queue_id}); }
  SECTION("a piece without a body") { put(storage::body_piece_key(2, 0), "x"); }
  SECTION("a holder too many") {
    put(storage::body_key(Tag::body_holders, 1), amqp::Writer{}.u64(2).u64(mib + 1).view());
  }
  SECTION("no deadline") { move_deadline(expiring, deadline, never); }
  SECTION("another deadline") { move_deadline(expiring, deadline, overdue); }
  SECTION("a deadline too many") { move_deadline(large, never, deadline); }
  SECTION("wrong bytes") { disk.commit({PutLane{{queue_id, 0, 0, 3, 0, {2, 9}, true}}}); }
  SECTION("a namesake") { disk.commit({PutQueue{{QueueId{2}, "orders", true}}}); }
  disk.close();
  const Report report = survey_of(root_of(disk));
  CHECK_FALSE(report.is_sound());
  CHECK(report.intact == 2);
}

TEST_CASE("what a crash leaves half done is sound", "[check]") {
  Disk disk;
  stock(disk);
  std::uint64_t intact = 2;
  SECTION("the sweep of a deleted queue, at each step") {
    disk.commit({DeleteBinding{{"shop", DestinationKind::queue, "orders"}}, DeleteQueue{queue_id},
                 DeleteLane{queue_id, 0}, Discard{Space::durable, queue_id, 0, {0, 3}}});
    for (int steps = GENERATE(0, 1, 2, 3); steps > 0; --steps) disk.engine().sweep();
    disk.close();
    intact = 0;
  }
  SECTION("a body that was written ahead") {
    edit(disk, [](Batch& batch) {
      batch.put(storage::body_key(Tag::unfinished_body, 2), amqp::Writer{}.u64(3 * mib).view());
      batch.put(storage::body_piece_key(2, 0), std::string(mib, 'x'));
    });
  }
  SECTION("files that the manifest does not name") {
    disk.engine();
    disk.close();
    for (const char* const name : {"000900.sst", "000901.blob", "000001.log"}) {
      std::ofstream{disk.store_path() / name} << "half";
    }
  }
  const Report report = survey_of(root_of(disk));
  CHECK(report.findings == no_findings);
  CHECK(report.intact == intact);
}

TEST_CASE("a manifest's torn last write needs no repair, unless it was synced", "[check]") {
  Disk disk;
  stock(disk);
  std::string name;
  std::ifstream{disk.store_path() / "CURRENT"} >> name;
  const fs::path manifest = disk.store_path() / name;

  SECTION("not synced") {
    // A record's header has reached the disk, and so has the file's new size.
    const std::string header{"crc!\x64\x00\x01", 7};
    std::ofstream{manifest, std::ios::app} << header << std::string(100, '\0');
    CHECK(survey_of(root_of(disk)).findings == no_findings);
    CHECK(disk.engine().recover(host_id).queues.size() == 1);
    CHECK(disk.warnings.size() == 1);
  }
  SECTION("synced") {
    std::fstream{manifest}.seekp(-2, std::ios::end) << "??";
    CHECK(survey_of(root_of(disk)).findings != no_findings);
    CHECK_THROWS_AS(disk.engine(), storage::DamageError);
  }
}

TEST_CASE("the older of two logs is missed", "[check]") {
  Disk disk;
  stock(disk);
  const fs::path unflushed = root_of(disk) / "unflushed";
  fs::copy(disk.store_path(), unflushed);
  disk.commit({PutQueue{{QueueId{2}, "later", true}}});
  disk.close();
  // As if the broker had stopped before the first log was flushed.
  const fs::path older = unflushed / log_in(unflushed);
  fs::copy(disk.store_path() / log_in(disk.store_path()), unflushed);
  const bool is_there = GENERATE(true, false);
  if (!is_there) fs::remove(older);
  fs::remove_all(disk.store_path());
  fs::rename(unflushed, disk.store_path());

  const Report report = survey_of(root_of(disk));
  CHECK(report.queues == (is_there ? 2 : 1));
  CHECK(findings_in(report).ends_with("lacks the commits 1 to 1\n") == !is_there);
}

TEST_CASE("a flaw in the log spares the writes after it, and no body is taken for one", "[check]") {
  const auto content_of_log = [](const Disk& disk) {
    std::ostringstream content;
    content << std::ifstream{disk.store_path() / log_in(disk.store_path())}.rdbuf();
    return content.str();
  };
  Disk other;
  other.commit({PutQueue{{QueueId{9}, "foreign", true}}});
  const Slot carrier{amqp::Message::make({}, content_of_log(other).substr(0, 1000))};

  Disk disk;
  disk.commit({PutChunk{Space::durable, expiring, {carrier}}});
  disk.commit({PutQueue{{queue_id, "later", true}}});
  disk.close();
  std::fstream{disk.store_path() / log_in(disk.store_path())} << std::string(20, '\0');

  const Report report = survey_of(root_of(disk));
  CHECK(findings_in(report).ends_with("in the write at byte 0\n"));
  CHECK(report.queues == 1);
}

TEST_CASE("the check reads from the files just what RocksDB reads", "[check]") {
  for_each_seed(3, [](Random& random) {
    const Disk disk;
    std::map<std::string, std::string> expected;
    Sequence swept = 0;
    const auto key_at = [](Sequence first) {
      return Key{Tag::chunk, host_id, {queue_id, 0, first}};
    };
    // The write buffer is so small that there are flushes and compactions.
    for (int opening = 0; opening < 3; ++opening) {
      storage::Database database{Space::durable, disk.store_path(), {.memory = 600 * kib}};
      for (int write = 0; write < 800; ++write) {
        Batch batch;
        const Key key = key_at(swept + random.below(600));
        if (random.percent(1)) {
          const Key from = key_at(swept + random.below(5));
          batch.erase_range(from, key_at(swept += 20));
        } else {
          const std::size_t size = random.one_of<std::size_t>({0, 30, 1000, 1100});
          random.percent(30) ? batch.erase(key) : batch.put(key, random.bytes(size));
        }
        database.write(batch, /*sync=*/false);
      }
      expected.clear();
      storage::Database::View{database}.scan(
          "a", "z", [&](auto key, auto value) { return expected.emplace(key, value).second; });
    }
    if (random.percent(50)) fs::remove(disk.store_path() / "CURRENT");

    Report report;
    storage::check::Salvage store{root_of(disk), report};
    std::map<std::string, std::string> found;
    store.for_each_key("", [&](const std::string& key) { found[key] = store.value_of(key); });
    CHECK(report.is_sound() == fs::exists(disk.store_path() / "CURRENT"));
    CHECK(expected.size() > 100);
    CHECK((found == expected));
  });
}

TEST_CASE("records that the broker could not start with are dropped, with their dependents",
          "[check]") {
  using server::Json;
  using server::Kind;
  server::Edits records{
      {server::vhost_key("/"), Json::parse(R"({"id": 1, "name": "/", "description": "",
         "tags": [], "default_queue_type": "classic"})")},
      {server::user_key("ann"), server::user_record("ann", {}, {}, Json::object())},
      {{Kind::permission, "/", "ann"}, server::full_permission_record({{}, "/", "ann"})},
      {{Kind::internal, "old", "deletion"}, Json{{"id", 2}}},
      {{Kind::internal, "", "import"}, Json{{"file", R"({"queues":[{"vhost":"/","name":"q"}]})"}}},
      {{Kind::internal, "", "last-host-id"}, Json{{"id", 2}}}};
  std::size_t kept = records.size();
  std::string finding;
  SECTION("none, amid a deletion and an import") {}
  SECTION("a user") {
    records[server::user_key("ann")]->erase("tags");
    kept -= 2;
    finding = "permissions of 'ann': lost (there is no user 'ann')";
  }
  SECTION("a pattern") {
    records[{Kind::permission, "/", "ann"}]->at("read") = "(";
    kept -= 1;
    finding = "permissions of 'ann': lost";
  }
  SECTION("the counter, which is made again") {
    records.erase({Kind::internal, "", "last-host-id"});
    finding = "the last id of a virtual host";
  }

  std::vector<SetRecord> stored;
  for (const Change& change : to_changes(records)) stored.push_back(std::get<SetRecord>(change));
  Report report;
  CHECK(server::RecordSurvey{stored, report}.finish().size() == kept);
  CHECK(report.is_sound() == finding.empty());
  CHECK(findings_in(report).find(finding) != std::string::npos);
}

}  // namespace
}  // namespace tests
