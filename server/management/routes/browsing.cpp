// Looking through a queue's messages, deleting some, and moving dead letters back.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "server/management/call.hpp"
#include "server/management/message_json.hpp"
#include "server/management/stream_start.hpp"
#include "server/runtime/host_runner.hpp"

namespace server::management {
namespace {

using namespace std::string_view_literals;
using routing::Walk;

constexpr std::int64_t default_page_size = 50;
constexpr std::int64_t largest_page = 1000;
constexpr std::int64_t default_truncation = 50'000;
constexpr std::size_t most_ids = 10'000;
constexpr std::size_t most_filters = 32;
// A filter that matches little then gives a short page, and not a long wait.
constexpr std::chrono::seconds longest_search{2};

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

Json next_of(const Walk& walk) {
  if (walk.is_through || !walk.cursor) return {};
  const auto& [lane, chunk, index, end, started_at] = *walk.cursor;
  return token_text(lane, chunk, index, end, ticks_of(started_at));
}

void read_cursor(Fields& in, Walk& walk) {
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

void add_filter(Walk& walk, std::string header, std::string value) {
  if (walk.filter.size() == most_filters) {
    throw Invalid("'filter': expected at most {} headers", most_filters);
  }
  walk.filter.emplace_back(std::move(header), std::move(value));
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

// A key that is passed over could make a change reach every message.
void refuse_unread(const Fields& in, std::string_view known) {
  if (const auto unknown = in.unread(); !unknown.empty()) {
    throw Invalid("unknown key '{:.100}': expected {}", unknown.front(), known);
  }
}

std::shared_ptr<Walk> walk_for(const Call& call, Walk::Purpose purpose) {
  return std::make_shared<Walk>(Walk{purpose, call.user.name, call["queue"]});
}

bool goes_on(const Walk& walk) { return !walk.is_through && walk.taken < walk.limit; }

// What a slice has changed is on disk when this returns.
void take_slice(HostRunner& host, const std::shared_ptr<Walk>& walk) {
  const std::uint64_t taken_before = walk->taken;
  host.tell([walk](routing::VirtualHost& state) { state.advance(walk); });
  host.wait_until([walk](const routing::VirtualHost& /*state*/) { return walk->slice_is_over; });
  const bool changes = walk->purpose != Walk::Purpose::browse;
  if (changes && walk->taken > taken_before) host.flush();
  if (const auto& failure = walk->failure) {
    throw_for(failure->code, changes && walk->taken > 0 ? fmt::format("{}; done before that: {}",
                                                                      failure->detail, walk->taken)
                                                        : failure->detail);
  }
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

Response browse(Call& call) {
  const auto host = call.host();
  Json query = Json::object();
  for (const char* const name :
       {"after", "count", "encoding", "offset", "state", "timestamp", "truncate"}) {
    if (const auto value = call.query.find(name)) query[name] = *value;
  }
  Fields in{query};
  const auto walk = walk_for(call, Walk::Purpose::browse);
  walk->limit = in.integer("count", 1, largest_page).value_or(default_page_size);
  const bool in_base64 = asks_for_base64(in.text("encoding").value_or("auto"));
  const auto longest =
      static_cast<std::size_t>(in.integer("truncate", 0).value_or(default_truncation));
  read_cursor(in, *walk);
  walk->start = read_stream_start(in);
  if (walk->start && walk->cursor)
    throw Invalid("'after' cannot be given with 'offset' or 'timestamp'");
  read_state(in, *walk);
  read_filter(call.query, *walk);

  const auto end_by = std::chrono::steady_clock::now() + longest_search;
  std::string items;
  do {
    take_slice(*host, walk);
    for (const routing::FoundMessage& found : std::exchange(walk->found, {})) {
      items.append(items.empty() ? "" : ",").append(text_of(found_json(found, in_base64, longest)));
    }
  } while (goes_on(*walk) && items.size() < most_message_json_bytes(call.broker.settings) &&
           std::chrono::steady_clock::now() < end_by);
  return {200, "application/json",
          fmt::format(R"({{"items":[{}],"next":{}}})", items, text_of(next_of(*walk)))};
}

Json carry_out(const Call& call, HostRunner& host, const std::shared_ptr<Walk>& walk,
               const std::string& verb) {
  // Whoever gives a limit reads `next`.
  const bool may_end_early = walk->limit != UINT64_MAX && !walk->chosen;
  const auto end_by = std::chrono::steady_clock::now() + longest_search;
  do {
    if (call.broker.is_stopping) {
      throw Refused{503, "unavailable",
                    fmt::format("the broker is stopping; done before that: {}", walk->taken)};
    }
    take_slice(host, walk);
  } while (goes_on(*walk) && !(may_end_early && std::chrono::steady_clock::now() > end_by));
  Json skipped = Json::object();
  for (std::size_t reason = 0; reason < skip_names.size(); ++reason) {
    if (const auto count = walk->skipped.at(reason))
      skipped[std::string{skip_names.at(reason)}] = count;
  }
  return {{verb, walk->taken}, {"skipped", skipped}};
}

Response delete_messages(Call& call) {
  const auto host = call.host();
  const auto walk = walk_for(call, Walk::Purpose::remove);
  call.body().required("ids");
  read_ids(call.body(), *walk);
  refuse_unread(call.body(), "ids");
  return json_response(carry_out(call, *host, walk, "deleted"));
}

Response redrive(Call& call) {
  const auto host = call.host();
  const auto walk = walk_for(call, Walk::Purpose::redrive);
  Fields& in = call.body();
  for (const char* const key : {"filter", "ids", "limit"}) in.refuse_null(key);
  read_filter(in, *walk);
  read_ids(in, *walk);
  read_cursor(in, *walk);
  walk->target = in.name("target");
  if (const auto limit = in.integer("limit", 1)) walk->limit = *limit;
  refuse_unread(in, "filter, ids, limit, target or after");
  if (walk->chosen && walk->cursor) throw Invalid("'after' cannot be given with 'ids'");

  Json answer = carry_out(call, *host, walk, "moved");
  answer["next"] = next_of(*walk);
  return json_response(answer);
}

}  // namespace

Routes browsing_routes() {
  return {{"GET", "queues/{vhost}/{queue}/messages", Role::management, browse},
          {"POST", "queues/{vhost}/{queue}/messages/delete", Role::management, delete_messages},
          {"POST", "queues/{vhost}/{queue}/redrive", Role::management, redrive}};
}

}  // namespace server::management
