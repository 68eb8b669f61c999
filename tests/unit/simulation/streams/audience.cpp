#include "tests/unit/simulation/streams/audience.hpp"

namespace tests::simulation::streams {

using routing::ConnectionId;
using routing::DeliveryTag;
using routing::Outcome;

// The argument, and the offset that it must lead to.
std::pair<amqp::FieldTable, Offset> Audience::any_start() {
  using std::chrono::seconds;
  constexpr std::string_view key = "x-stream-offset";
  const Offset next = chronicle_.next();
  const auto back = static_cast<std::int64_t>(1 + random_.below(20));
  const auto second = floor<seconds>(rig_.now()) - seconds{back - 3};
  const Offset number = random_.below(next + 3);
  amqp::FieldTable table;
  switch (random_.below(6)) {
    case 0: return {table.add_text(key, "first"), 0};
    case 1: return {table.add_text(key, "last"), std::max<Offset>(next, 1) - 1};
    case 2: return {table, next};
    case 3:
      return {table.add_integer(key, static_cast<std::int64_t>(number)), std::min(number, next)};
    case 4:
      return {table.add_timestamp(key, second.time_since_epoch().count()),
              chronicle_.first_since(second)};
    default:
      return {table.add_text(key, fmt::format("{}s", back)),
              chronicle_.first_since(rig_.now() - seconds{back})};
  }
}

void Audience::join() {
  if (readers_.size() >= 8) return;
  Reader reader{.cursor = random_.one_of({"", "", "a", "a", "b", copier_name}),
                .prefetch = random_.one_of<std::size_t>({1, 3, 20, 500})};
  amqp::FieldTable arguments;
  if (reader.cursor.empty()) {
    std::tie(arguments, reader.expected) = any_start();
    if (random_.percent(30)) reader.colour = "red";
  } else {
    arguments.add_text("x-stream-group", reader.cursor).add_text("x-stream-offset", "first");
    arguments.add_integer("x-priority", static_cast<std::int64_t>(random_.below(2)));
    if (reader.cursor == "b") reader.colour = "red";
    cursors_[reader.cursor];
  }
  if (!reader.colour.empty()) arguments.add_text("x-stream-filter", reader.colour);

  std::vector<routing::Command> commands{
      {1, request(amqp::ChannelOpen{})},
      {1, request(amqp::BasicQos{0, static_cast<std::uint16_t>(reader.prefetch)})}};
  if (reader.cursor == copier_name) commands.emplace_back(1, request(amqp::TxSelect{}));
  commands.emplace_back(1, request(amqp::BasicConsume{
                               .queue = log_name, .consumer_tag = "c", .arguments = arguments}));
  const ConnectionId id = rig_.connect();
  readers_.emplace(id, std::move(reader));
  rig_.send(id, std::move(commands));
}

void Audience::cancel() {
  if (readers_.empty()) return;
  auto& [id, reader] = *random_.place_in(readers_);
  if (!std::exchange(reader.is_cancelled, true)) {
    rig_.send(id, {{1, request(amqp::BasicCancel{"c"})}});
  }
}

void Audience::leave() {
  if (readers_.empty()) return;
  const auto reader = random_.place_in(readers_);
  rig_.close(reader->first);
  readers_.erase(reader);
}

void Audience::settle(Outcome outcome) {
  if (readers_.empty()) return;
  auto& reader = *random_.place_in(readers_);
  if (reader.second.held.empty()) return;
  settle(reader, random_.place_in(reader.second.held)->first, random_.percent(50), outcome);
}

bool Audience::acknowledge_all() {
  bool has_any = false;
  for (auto& reader : readers_) {
    if (reader.second.held.empty()) continue;
    settle(reader, reader.second.held.rbegin()->first, true, Outcome::ack);
    has_any = true;
  }
  return has_any;
}

void Audience::settle(Readers::value_type& entry, DeliveryTag tag, bool multiple, Outcome outcome) {
  auto& [id, reader] = entry;
  const bool copies = reader.cursor == copier_name;
  if (copies) std::tie(multiple, outcome) = std::pair{true, Outcome::ack};
  std::vector<routing::Command> commands{{1, routing::Settle{tag, multiple, outcome}}};
  for (auto held = multiple ? reader.held.begin() : reader.held.find(tag);
       held != reader.held.end() && held->first <= tag; held = reader.held.erase(held)) {
    if (copies) commands.emplace_back(1, publish({"", copier_name}, std::to_string(held->second)));
    if (!reader.cursor.empty() && outcome != Outcome::requeue &&
        !reader.before_reset.contains(held->first)) {
      cursors_.at(reader.cursor).acknowledged.insert(held->second);
    }
  }
  if (copies) commands.emplace_back(1, request(amqp::TxCommit{}));
  rig_.send(id, std::move(commands));
}

routing::CursorOrder Audience::begin_reset() {
  const auto [argument, start] = any_start();
  const std::string name = random_.one_of({"a", "b"});
  Cursor& cursor = cursors_[name];
  cursor.reset_to = start;
  cursor.on_disk = std::min(cursor.on_disk, start);
  cursor.checked = std::min(cursor.checked, start);
  cursor.values.clear();
  for (Offset offset = 0; offset < start; ++offset) cursor.acknowledged.insert(offset);
  for (auto& [id, reader] : readers_) {
    if (reader.cursor != name) continue;
    for (const auto& [tag, offset] : reader.held) reader.before_reset.insert(tag);
  }
  const auto given = argument.view().find("x-stream-offset");
  return {"", log_name, name, given ? routing::StreamStart::of(*given) : routing::StreamStart{}};
}

void Audience::end_reset(const routing::CursorOrder& order) {
  Cursor& cursor = cursors_.at(order.name);
  const Offset start = std::exchange(cursor.reset_to, std::nullopt).value();
  expect(position_of(order.name) >= start, "a reset to {} has fallen short", start);
  cursor.acknowledged.erase(cursor.acknowledged.lower_bound(start), cursor.acknowledged.end());
  cursor.checked = cursor.on_disk = start;
  cursor.values.clear();
  check_cursors();
}

void Audience::receive(const Event& event) {
  const auto found = readers_.find(event.connection);
  if (found == readers_.end()) return;
  if (event.is<amqp::BasicDeliver>()) return deliver(event.connection, event);
  if (!event.is<amqp::ChannelClose>()) return;

  Reader& reader = found->second;
  const std::string why{event.as<amqp::ChannelClose>().reply_text};
  expect(reader.is_cancelled && why.find("taken over") != std::string::npos, "closed: {}", why);
  ++counts_.fenced;
  reader.held.clear();
}

bool Audience::wants(const Reader& reader, Offset offset) const {
  return reader.colour.empty() || chronicle_.at(offset).colour == reader.colour;
}

void Audience::check_skipped(const Progress& progress, Offset offset) {
  expect(chronicle_.may_be_gone(offset), "{} has been passed over", offset);
  ++counts_.skipped;
  if (offset < chronicle_.head() || chronicle_.is_superseded(offset)) return;
  const auto value = progress.values.find(chronicle_.at(offset).key);
  expect(value == progress.values.end() || value->second >= offset,
         "a reader has had a value, and has missed its tombstone {}", offset);
}

void Audience::deliver(ConnectionId id, const Event& event) {
  Reader& reader = readers_.at(id);
  const auto method = event.as<amqp::BasicDeliver>();
  const Offset offset = event.offset;
  const Entry& entry = chronicle_.at(offset);
  expect(event.message->has_envelope_of(*entry.message) &&
             event.message->body() == entry.message->body() && wants(reader, offset),
         "{} is another message, or should have been filtered out", offset);
  chronicle_.promised(offset + 1);
  reader.held.emplace(method.delivery_tag, offset);
  expect(reader.held.size() <= reader.prefetch, "the prefetch is exceeded");
  ++counts_.deliveries;
  counts_.redeliveries += method.redelivered ? 1 : 0;

  if (reader.cursor.empty()) {
    expect(offset >= reader.expected && !method.redelivered, "{} has come again or early", offset);
    for (; reader.expected < offset; ++reader.expected) {
      if (wants(reader, reader.expected)) check_skipped(reader, reader.expected);
    }
    ++reader.expected;
    reader.values[entry.key] = offset;
    return;
  }
  Cursor& cursor = cursors_.at(reader.cursor);
  expect(cursor.delivered.insert(offset).second || method.redelivered,
         "{} has come again under its name, and is not marked", offset);
  expect(offset >= cursor.on_disk, "{} is below its cursor's stored position", offset);
  cursor.values[entry.key] = std::max(cursor.values[entry.key], offset);
  const auto last = readers_.find(std::exchange(cursor.served, id));
  if (last == readers_.end() || last->first == id) return;
  expect(last->second.is_cancelled, "two consumers of one name are active");
  ++counts_.takeovers;
}

std::optional<Offset> Audience::position_of(const std::string& cursor) const {
  const auto report = rig_.inspect().named_cursor(log_name, cursor);
  return report ? std::optional{report->position} : std::nullopt;
}

void Audience::check_cursors() {
  for (auto& [name, cursor] : cursors_) {
    if (cursor.reset_to) continue;
    const Reader kind{.colour = name == "b" ? "red" : ""};
    for (const Offset end = position_of(name).value_or(0); cursor.checked < end; ++cursor.checked) {
      if (!cursor.acknowledged.contains(cursor.checked) && wants(kind, cursor.checked)) {
        check_skipped(cursor, cursor.checked);
      }
    }
  }
}

void Audience::restarted() {
  readers_.clear();
  for (auto& [name, cursor] : cursors_) {
    const std::optional<Offset> position = position_of(name);
    expect(position.value_or(0) >= cursor.on_disk, "cursor {} has gone back from {}", name,
           cursor.on_disk);
    // Whether a reset that was cut short has taken effect is not known, so either start is right.
    if (std::exchange(cursor.reset_to, std::nullopt)) {
      for (Offset at = 0; at < position.value_or(0); ++at) cursor.acknowledged.insert(at);
      cursor.values.clear();
    }
    cursor.checked = std::min(cursor.checked, position.value_or(0));
    cursor.acknowledged.erase(cursor.acknowledged.lower_bound(position.value_or(0)),
                              cursor.acknowledged.end());
    if (!position) cursor = {};
  }
  check_cursors();
}

void Audience::note_cursors_on_disk() {
  for (auto& [name, cursor] : cursors_) cursor.on_disk = position_of(name).value_or(0);
}

Offset Audience::slowest() const {
  Offset slowest = chronicle_.next();
  for (const auto& [name, cursor] : cursors_) {
    slowest = std::min(slowest, position_of(name).value_or(slowest));
  }
  for (const auto& [id, reader] : readers_) {
    if (reader.cursor.empty() && !reader.is_cancelled && !reader.held.empty()) {
      slowest = std::min(slowest, reader.expected);
    }
  }
  return slowest;
}

void Audience::check_that_all_have_caught_up() const {
  for (const auto& [id, reader] : readers_) {
    if (reader.is_cancelled) continue;
    if (!reader.cursor.empty()) {
      expect(position_of(reader.cursor) == chronicle_.next(), "cursor {} lags", reader.cursor);
      continue;
    }
    for (Offset offset = reader.expected; offset < chronicle_.next(); ++offset) {
      expect(!wants(reader, offset) || chronicle_.may_be_gone(offset), "{} never comes", offset);
    }
  }
}

void Audience::check_copies(const std::vector<routing::FoundMessage>& found) {
  const Offset position = position_of(copier_name).value_or(0);
  Offset expected = 0;
  const auto skip_to = [&](Offset offset) {
    expect(expected <= offset, "{} is copied twice, or is beyond its cursor", expected - 1);
    for (; expected < offset; ++expected) {
      expect(chronicle_.may_be_gone(expected), "{} is acknowledged, and has no copy", expected);
    }
  };
  for (const routing::FoundMessage& copy : found) {
    skip_to(std::stoull(std::string{copy.message->body()}));
    ++expected;
  }
  skip_to(position);
  counts_.copies += found.size();
}

}  // namespace tests::simulation::streams
