// The named cursors of streams.

#include "server/management/listing.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/stream_start.hpp"
#include "server/management/topology.hpp"

namespace server::management {
namespace {

using routing::CursorOrder;
using routing::CursorReport;
using routing::Inspector;
using routing::VirtualHost;

Json cursor_view(const std::string& vhost, const CursorReport& cursor) {
  return {{"name", cursor.name},
          {"vhost", vhost},
          {"queue", cursor.queue},
          {"offset", cursor.position},
          {"lag", cursor.lag},
          {"consumers", cursor.consumers},
          {"messages_unacknowledged", cursor.unacknowledged}};
}

void require_stream(const Call& call) {
  if (!existing(find_queue(call, call["queue"])).stream)
    throw Invalid("queue '{}' is not a stream", call["queue"]);
}

Response list_cursors(Call& call) {
  require_stream(call);
  return list(call,
              rows_from(
                  {call.host()},
                  [queue = call["queue"]](const Inspector& host, routing::Bookmark& from) {
                    return host.named_cursors(from, queue);
                  },
                  [](const std::string& vhost, CursorReport&& cursor, std::vector<Row>& rows) {
                    rows.push_back(row_of(cursor_view(vhost, cursor)));
                  }));
}

Response get_cursor(Call& call) {
  require_stream(call);
  const auto cursor = call.host()->inspect(
      [&](const Inspector& host) { return host.named_cursor(call["queue"], call["name"]); });
  if (!cursor) throw no_such_object();
  return show(call, cursor_view(call["vhost"], *cursor));
}

// True if the cursor was there before. The change is on disk when this returns.
bool give_order(const Call& call, const std::optional<routing::StreamStart>& start) {
  const auto host = call.host();
  const CursorOrder order{call.user.name, call["queue"], call["name"], start};
  const auto existed = host->ask([&](VirtualHost& state) { return state.carry_out(order); });
  if (!existed) throw_in_full(existed.error().code, existed.error().detail);

  const auto failure = std::make_shared<amqp::MaybeError>();
  host->wait_until([order, failure](const VirtualHost& state) {
    const auto is_under_way = state.is_under_way(order);
    *failure = is_under_way.failure();
    return !is_under_way || !*is_under_way;
  });
  if (const amqp::MaybeError& error = *failure) throw_in_full(error->code, error->detail);
  host->flush();
  return *existed;
}

Response put_cursor(Call& call) {
  check_name("a cursor's name", call["name"]);
  if (call["name"].empty()) throw Invalid("a cursor's name cannot be empty");
  const auto start = read_stream_start(call.body());
  call.refuse_misspelt_keys();
  if (!start) throw Invalid("expected 'offset' or 'timestamp'");
  return created_unless(give_order(call, start));
}

Response delete_cursor(Call& call) {
  give_order(call, std::nullopt);
  return no_content();
}

}  // namespace

Routes cursors_routes() {
  return {{"GET", "queues/{vhost}/{queue}/cursors", Role::management, list_cursors},
          {"GET", "queues/{vhost}/{queue}/cursors/{name}", Role::management, get_cursor},
          {"PUT", "queues/{vhost}/{queue}/cursors/{name}", Role::management, put_cursor},
          {"DELETE", "queues/{vhost}/{queue}/cursors/{name}", Role::management, delete_cursor}};
}

}  // namespace server::management
