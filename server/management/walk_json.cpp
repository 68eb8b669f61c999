#include "server/management/walk_json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "server/management/message_json.hpp"

namespace server::management {
namespace {

using namespace std::string_view_literals;
using routing::Walk;

constexpr std::size_t most_ids = 10'000;
constexpr std::size_t most_filters = 32;

// In the order of MessageState, and of Skip.
constexpr std::array state_names{"ready"sv, "unacknowledged"sv, "delayed"sv, "retrying"sv};
constexpr std::array skip_names{"gone"sv, "unacknowledged"sv, "no_origin"sv, "no_target"sv,
                                "target_full"sv};

// A message's id and a cursor are each some numbers, the last of which is a time.
template <typename... Numbers>
std::string token_text(Numbers... numbers) {
  return fmt::format("{:x}", fmt::join(std::array{static_cast<std::uint64_t>(numbers)...}, "-"));
}

std::int64_t ticks_of(routing::WallTime time) { return time.time_since_epoch().count(); }

// False unless token_text() would give `text`.
bool read_token(std::string_view text, routing::WallTime& time, auto&... numbers) {
  std::string_view rest = text;
  const auto read = [&](auto& number) {
    const std::string_view digits = rest.substr(0, rest.find('-'));
    std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
    rest.remove_prefix(std::min(digits.size() + 1, rest.size()));
  };
  std::int64_t ticks = 0;
  (read(numbers), ..., read(ticks));
  time = routing::WallTime{routing::Duration{ticks}};
  return token_text(numbers..., ticks) == text;
}

void add_filter(Walk& walk, std::string header, std::string value) {
  if (walk.filter.size() == most_filters) {
    throw Invalid("'filter': expected at most {} headers", most_filters);
  }
  walk.filter.emplace_back(std::move(header), std::move(value));
}

}  // namespace

Json next_of(const Walk& walk) {
  if (walk.is_through || !walk.cursor) return {};
  const auto& [lane, chunk, index, end, started_at] = *walk.cursor;
  return token_text(lane, chunk, index, end, ticks_of(started_at));
}

void read_after(Fields& in, Walk& walk) {
  const auto after = in.text("after");
  if (!after) return;
  auto& [lane, chunk, index, end, started_at] = walk.cursor.emplace();
  if (!read_token(*after, started_at, lane, chunk, index, end)) {
    throw Invalid("'after': expected the 'next' of an earlier answer, got '{:.100}'", *after);
  }
}

void read_ids(Fields& in, Walk& walk) {
  const auto ids = in.list("ids");
  if (!ids) return;
  if (ids->size() > most_ids) {
    throw Invalid("'ids': expected at most {}, got {}", most_ids, ids->size());
  }
  std::vector<routing::MessagePlace>& chosen = walk.chosen.emplace();
  for (const std::string& id : *ids) {
    auto& [lane, chunk, index, enqueued_at] = chosen.emplace_back();
    if (!read_token(id, enqueued_at, lane, chunk, index)) {
      throw Invalid("'ids': expected the 'id' of a listed message, got '{:.100}'", id);
    }
  }
  std::sort(chosen.rbegin(), chosen.rend(), routing::is_visited_before);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
}

void read_filter(Fields& in, Walk& walk) {
  for (const auto& [header, value] : in.object("filter").items()) {
    if (!value.is_string() && !value.is_number() && !value.is_boolean()) {
      throw Invalid("'filter': expected a string, a number or a boolean for '{:.100}', got {}",
                    header, value.type_name());
    }
    add_filter(walk, header, value.is_string() ? value.get<std::string>() : value.dump());
  }
}

void read_filter(const Parameters& query, Walk& walk) {
  for (const std::string& pair : query.all("filter")) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      throw Invalid("'filter': expected HEADER=VALUE, got '{:.100}'", pair);
    }
    add_filter(walk, pair.substr(0, equals), pair.substr(equals + 1));
  }
}

void read_state(Fields& in, Walk& walk) {
  const auto name = in.text("state");
  if (!name) return;
  const auto* const found = std::ranges::find(state_names, *name);
  if (found == state_names.end()) {
    throw Invalid("'state': expected ready, unacknowledged, delayed or retrying, got '{:.100}'",
                  *name);
  }
  walk.state = static_cast<routing::MessageState>(found - state_names.begin());
}

Json found_json(const routing::FoundMessage& found, bool in_base64, std::size_t longest) {
  const auto unix_ms = [](routing::WallTime time) {
    return floor<std::chrono::milliseconds>(time).time_since_epoch().count();
  };
  const auto& [lane, chunk, index, enqueued_at] = found.place;
  Json view = message_json(*found.message, in_base64, longest);
  view["id"] = token_text(lane, chunk, index, ticks_of(enqueued_at));
  view["state"] = state_names.at(static_cast<std::size_t>(found.state));
  view["enqueued_at"] = unix_ms(enqueued_at);
  view["delivery_count"] = found.returns;
  if (lane == routing::stream_lane) view["offset"] = chunk;
  if (found.deadline != routing::never) {
    const bool waits = routing::shelf_of(lane) == routing::Shelf::waiting;
    view[waits ? "ready_at" : "expires_at"] = unix_ms(found.deadline);
  }
  return view;
}

Json skips_of(const Walk& walk) {
  Json skipped = Json::object();
  for (std::size_t reason = 0; reason < skip_names.size(); ++reason) {
    if (const auto count = walk.skipped.at(reason))
      skipped[std::string{skip_names.at(reason)}] = count;
  }
  return skipped;
}

}  // namespace server::management
