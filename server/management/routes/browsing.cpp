// Looking through a queue's messages, deleting some, and moving dead letters back.

#include <fmt/format.h>

#include "server/management/message_json.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/stream_start.hpp"
#include "server/management/walk_json.hpp"
#include "server/runtime/host_runner.hpp"

namespace server::management {
namespace {

using routing::Walk;

constexpr std::int64_t default_page_size = 50;
constexpr std::int64_t largest_page = 1000;
constexpr std::int64_t default_truncation = 50'000;
// A filter that matches little then gives a short page, and not a long wait.
constexpr std::chrono::seconds longest_search{2};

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
    throw_in_full(failure->code,
                  changes && walk->taken > 0
                      ? fmt::format("{}; done before that: {}", failure->detail, walk->taken)
                      : failure->detail);
  }
}

Response browse(Call& call) {
  const auto host = call.host();
  Json query = Json::object();
  for (const std::string& name : call.query.names()) query[name] = *call.query.find(name);
  Fields in{query};
  const auto walk = walk_for(call, Walk::Purpose::browse);
  walk->limit = in.integer("limit", 1, largest_page).value_or(default_page_size);
  const bool in_base64 = asks_for_base64(in.text("encoding").value_or("auto"));
  const auto longest =
      static_cast<std::size_t>(in.integer("truncate", 0).value_or(default_truncation));
  read_after(in, *walk);
  walk->start = read_stream_start(in);
  if (walk->start && walk->cursor)
    throw Invalid("'after' cannot be given with 'offset' or 'timestamp'");
  read_state(in, *walk);
  in.find("filter");  // It may be repeated, so it is read from the query itself.
  read_filter(call.query, *walk);
  in.refuse_unread("after, encoding, filter, limit, offset, state, timestamp or truncate");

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
  return {{verb, walk->taken}, {"skipped", skips_of(*walk)}};
}

Response delete_messages(Call& call) {
  const auto host = call.host();
  const auto walk = walk_for(call, Walk::Purpose::remove);
  call.body().required("ids");
  read_ids(call.body(), *walk);
  call.body().refuse_unread("ids");
  return json_response(carry_out(call, *host, walk, "deleted"));
}

Response redrive(Call& call) {
  const auto host = call.host();
  const auto walk = walk_for(call, Walk::Purpose::redrive);
  Fields& in = call.body();
  for (const char* const key : {"filter", "ids", "limit"}) in.refuse_null(key);
  read_filter(in, *walk);
  read_ids(in, *walk);
  read_after(in, *walk);
  walk->target = in.name("target");
  if (const auto limit = in.integer("limit", 1)) walk->limit = *limit;
  // A key that is passed over could make the change reach every message.
  in.refuse_unread("filter, ids, limit, target or after");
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
