// The input is a store. Each record is decoded alone, and then a broker starts from them all.

#include "storage/records.hpp"
#include "amqp/properties.hpp"
#include "storage/keys.hpp"
#include "storage/stream_records.hpp"
#include "tests/fuzz/catalog_checks.hpp"
#include "tests/fuzz/host.hpp"
#include "tests/fuzz/json_mutation.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/store_seeds.hpp"
#include "tests/unit/requests.hpp"

namespace tests::fuzz {
namespace {

using namespace std::chrono_literals;
using namespace storage;
using routing::Slot;

std::string encoded(const auto& record) {
  amqp::Writer out;
  encode(out, record);
  return out.str();
}

void expect_same(std::string_view read, std::string_view written) {
  expect(read == written, "a record changes in a round trip");
}

void expect_sound(amqp::TableView table) {
  expect(!amqp::validate_table(table.encoded()), "a malformed table is taken");
}

void check_definition(std::string_view value, const auto& definition) {
  expect_same(value, encoded(definition));
  expect_sound(definition.arguments.view());
}

// A time or an envelope may be repeated without need, so it is the second trip that counts.
void check_chunk(std::string_view value) {
  const std::vector<Slot> chunk = decode_chunk(value, MemoryStore::load_body);
  for (const Slot& slot : chunk) {
    expect((slot.state == routing::SlotState::settled) == !slot.message, "a slot has no message");
    if (!slot.message) continue;
    expect(!amqp::Properties{}.decode(slot.message->properties()), "bad properties are taken");
    expect_sound(amqp::TableView{slot.message->notes()});
  }
  const std::string again = encoded(std::span{chunk});
  expect(!chunk.empty() && again.size() <= value.size(), "a chunk grows in a round trip");
  const std::vector<Slot> second = decode_chunk(again, MemoryStore::load_body);
  expect_same(again, encoded(std::span{second}));
}

void check_entry(Tag tag, std::string_view key, std::string_view value) {
  if (tag == Tag::exchange) check_definition(value, decode_exchange(value));
  if (tag == Tag::queue) check_definition(value, decode_queue(value));
  if (tag == Tag::lane) expect_same(value, encoded(decode_lane(value)));
  if (tag == Tag::seen_summary) expect_same(value, encoded(decode_seen_summary(value)));
  if (tag == Tag::seen_key) expect_same(value, encoded(decode_time(value)));
  if (tag == Tag::group) expect_same(value, encoded(decode_group(value)));
  if (tag == Tag::stream) expect_same(value, encoded(decode_stream(value)));
  if (tag == Tag::cursor) expect_same(value, encoded(decode_cursor(value)));
  if (tag == Tag::latest) expect_same(value, encoded(decode_log_place(value)));
  if (tag == Tag::stream_index) {
    const routing::LogEntry entry = decode_log_entry(key, value);
    expect(decode_log_entry(key, encoded(entry)) == entry, "an entry changes in a round trip");
  }
  if (tag == Tag::last_queue_id) expect_same(value, encoded(decode_number(value)));
  if (tag == Tag::discard) expect_same(key, discard_key(host_id, parse_discard_key(key).discard));
  if (tag == Tag::binding) {
    const routing::BindingDefinition binding = parse_binding_key(key);
    expect_same(key, binding_key(host_id, binding));
    expect(binding.kind <= routing::DestinationKind::exchange, "an unknown kind is taken");
    expect_sound(binding.arguments.view());
  } else if (tag == Tag::deadline) {
    const routing::DeadlineKey entry = parse_deadline_key(key);
    const routing::QueueId queue{amqp::load<std::uint64_t>(&key[Key{tag, host_id}.view().size()])};
    expect_same(key, deadline_key(host_id, queue, entry));
  } else if (tag == Tag::chunk) {
    const auto [chunk, is_state] = parse_chunk_key(key);
    expect_same(key, is_state ? chunk_state_key(host_id, chunk) : Key{tag, host_id, chunk});
    if (!is_state) check_chunk(value);
  }
}

void check_catalog(const std::vector<routing::SetRecord>& records) {
  std::optional<server::Catalog> catalog;
  try {
    catalog.emplace(records);
    use_as_at_start(*catalog);
  } catch (const std::runtime_error&) {
    return;
  }
  use_as_at_login(*catalog);
}

void replay(Host& host, const std::string& name) {
  host.send({{1, request(amqp::BasicQos{0, 2})},
             {1, request(amqp::BasicConsume{.queue = name, .arguments = reader_arguments()})},
             {1, publish({"", name}, "", {}, job_headers("1").view())}});
  for (const auto outcome : {routing::Outcome::requeue, routing::Outcome::ack}) {
    host.settle();
    host.pass(2s);
    host.send({{1, routing::Settle{0, true, outcome}}});
  }
}

// Takes every message that the queues hold, some of them twice, and lets the rest expire.
void drain(Host& host) {
  host.open_channel();
  routing::Bookmark cursor;
  for (const routing::QueueReport& queue : host->inspect().queues(cursor)) {
    const std::string& name = queue.definition.name;
    host->advance(std::make_shared<routing::Walk>(routing::Walk{.user = "guest", .queue = name}));
    if (queue.stream) {
      replay(host, name);
      continue;
    }
    host.send({{1, request(amqp::BasicGet{name})},
               {1, routing::Settle{0, true, routing::Outcome::requeue}},
               {1, publish({"", name}, "new", {.persistent = true}, job_headers("1").view())}});
    host.settle();
    host.pass(2s);
    host.send({{1, request(amqp::BasicConsume{.queue = name})}});
    host.settle();
    host.send({{1, routing::Settle{0, true, routing::Outcome::reject}},
               {1, request(amqp::QueuePurge{name})}});
  }
  host.pass(1h);
  expect(host.settle(), "the host never comes to rest");
  host.stop();
}

void check_host(MemoryStore& store) {
  std::optional<Host> host;
  try {
    host.emplace(store);
  } catch (const std::runtime_error&) {
    return;
  }
  drain(*host);
}

void run_records(std::string_view input) {
  MemoryStore store;
  std::vector<routing::SetRecord> records;
  for (const Step& step : steps_in(input)) {
    const auto tag = static_cast<Tag>(step.kind);
    amqp::Reader in{step.bytes};
    std::string key{in.short_string()};
    if (tag == Tag::record) {
      records.push_back({std::move(key), std::string{in.rest()}});
      continue;
    }
    key.insert(0, Key{tag, host_id});
    store.entries[key] = in.rest();
    try {
      check_entry(tag, key, in.rest());
    } catch (const DamageError&) {
      continue;  // The host must cope with it too.
    }
  }
  if (!records.empty()) check_catalog(records);
  if (!store.entries.empty()) check_host(store);
}

std::string mutate_records(std::string_view input, const Inputs& seeds, Dice& dice) {
  Steps steps = steps_in(input);
  Step* const step = steps.empty() ? nullptr : &any_of(steps, dice);
  if (step == nullptr || static_cast<Tag>(step->kind) != Tag::record || dice() % 2 == 0) {
    return mutate_steps(input, seeds, dice);
  }
  amqp::Reader in{step->bytes};
  const std::string_view key = in.short_string();
  const Inputs donors{R"({"file": "", "id": 2, "limits": {"max-queues": 1}, "tags": ["t"]})"};
  step->bytes = amqp::Writer{}.short_string(key).bytes(mutate_json(in.rest(), donors, dice)).str();
  return input_of(steps);
}

}  // namespace

const Target records_target{"records", run_records, store_seeds, mutate_records};

}  // namespace tests::fuzz
