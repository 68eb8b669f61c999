#include "server/management/metric_columns.hpp"

#include "server/management/views.hpp"

namespace server::management {
namespace {

using namespace std::chrono_literals;
using routing::ChannelReport;
using routing::CursorReport;
using routing::MessageStat;
using routing::OctetStat;
using routing::QueueLoad;
using routing::StreamReport;
using Octets = routing::Readings<OctetStat>;

auto total(MessageStat stat) {
  return [stat](const auto& report) { return report.stats.total(stat); };
}

}  // namespace

Columns<QueueLoad> queue_columns() {
  using Q = const QueueLoad&;
  constexpr std::string_view coarse = "queue_coarse_metrics";
  constexpr std::string_view fine = "queue_metrics";
  constexpr std::string_view flow = "queue_delivery_metrics";
  return {
      {coarse, "queue_messages", "Messages: ready, unacknowledged, delayed or retrying",
       [](Q q) { return q.messages(); }},
      {coarse, "queue_messages_ready", "Messages ready for delivery",
       [](Q q) { return q.ready.count; }},
      {coarse, "queue_messages_unacked", "Messages delivered and not yet acknowledged",
       [](Q q) { return q.unacknowledged.count; }},
      {"queue_consumer_count", "queue_consumers", "Consumers on a queue",
       [](Q q) { return q.consumers; }},
      {fine, "queue_consumer_utilisation", "How well consumers keep up, from 0 to 1",
       consumer_capacity},
      {fine, "queue_consumer_capacity", "How well consumers keep up, from 0 to 1",
       consumer_capacity},
      {fine, "queue_process_memory_bytes", "Memory that a queue holds",
       [](Q q) { return q.memory; }},
      {fine, "queue_messages_ram", "Messages in memory", [](Q q) { return q.resident.count; }},
      {fine, "queue_messages_persistent", "Messages that survive a restart",
       [](Q q) { return q.persistent.count; }},
      {fine, "queue_messages_bytes", "Size of all bodies", [](Q q) { return q.bytes(); }},
      {fine, "queue_messages_ready_bytes", "Size of the ready bodies",
       [](Q q) { return q.ready.bytes; }},
      {fine, "queue_messages_unacked_bytes", "Size of the unacknowledged bodies",
       [](Q q) { return q.unacknowledged.bytes; }},
      {"queue_exchange_metrics", "queue_messages_published_total", "Messages put in a queue",
       total(MessageStat::publish)},
      {flow, "queue_messages_delivered_total", "Deliveries to consumers that do not acknowledge",
       total(MessageStat::deliver_no_ack)},
      {flow, "queue_messages_delivered_ack_total", "Deliveries to consumers that acknowledge",
       total(MessageStat::deliver)},
      {flow, "queue_messages_redelivered_total", "Deliveries marked as redelivered",
       total(MessageStat::redeliver)},
      {flow, "queue_messages_acked_total", "Messages acknowledged", total(MessageStat::ack)},
      {flow, "queue_get_total", "Gets not to be acknowledged", total(MessageStat::get_no_ack)},
      {flow, "queue_get_ack_total", "Gets to be acknowledged", total(MessageStat::get)},
      {flow, "queue_get_empty_total", "Gets that found no message", total(MessageStat::get_empty)},
      {fine, "leveret_queue_messages_delayed", "Messages whose delivery time has not come",
       [](Q q) { return q.delayed(); }},
      {fine, "leveret_queue_messages_retrying",
       "Messages that have come back and wait out their backoff", [](Q q) { return q.retrying; }},
      {fine, "leveret_queue_messages_deduplicated_total", "Publishes dropped as duplicates",
       [](Q q) { return q.duplicates; }},
      {fine, "leveret_queue_dead_letters_dropped_total", "Dead letters that had nowhere to go",
       [](Q q) { return q.dead_letters_dropped; }}};
}

Columns<ChannelReport> channel_columns() {
  using C = const ChannelReport&;
  constexpr std::string_view state = "channel_metrics";
  constexpr std::string_view in = "channel_exchange_metrics";
  constexpr std::string_view out = "channel_queue_metrics";
  return {
      {state, "channel_consumers", "Consumers on a channel", [](C c) { return c.consumers; }},
      {state, "channel_messages_unacked", "Messages delivered and not yet acknowledged",
       [](C c) { return c.unacknowledged; }},
      {state, "channel_messages_unconfirmed", "Messages published and not yet confirmed",
       [](C c) { return c.unconfirmed; }},
      {in, "channel_messages_published_total", "Messages published", total(MessageStat::publish)},
      {in, "channel_messages_confirmed_total", "Messages confirmed", total(MessageStat::confirm)},
      {in, "channel_messages_unroutable_dropped_total",
       "Messages that reached no queue and were dropped", total(MessageStat::drop_unroutable)},
      {in, "channel_messages_unroutable_returned_total",
       "Messages that reached no queue and were returned", total(MessageStat::return_unroutable)},
      {out, "channel_messages_delivered_total", "Deliveries to consumers that do not acknowledge",
       total(MessageStat::deliver_no_ack)},
      {out, "channel_messages_delivered_ack_total", "Deliveries to consumers that acknowledge",
       total(MessageStat::deliver)},
      {out, "channel_messages_redelivered_total", "Deliveries marked as redelivered",
       total(MessageStat::redeliver)},
      {out, "channel_messages_acked_total", "Messages acknowledged", total(MessageStat::ack)},
      {out, "channel_get_total", "Gets not to be acknowledged", total(MessageStat::get_no_ack)},
      {out, "channel_get_ack_total", "Gets to be acknowledged", total(MessageStat::get)},
      {out, "channel_get_empty_total", "Gets that found no message",
       total(MessageStat::get_empty)}};
}

Columns<Octets> connection_columns() {
  constexpr std::string_view family = "connection_coarse_metrics";
  return {{family, "connection_incoming_bytes_total", "Bytes received",
           [](const Octets& o) { return o.total(OctetStat::received); }},
          {family, "connection_outgoing_bytes_total", "Bytes sent",
           [](const Octets& o) { return o.total(OctetStat::sent); }}};
}

Column<QueueLoad> age_column() {
  return {"queue_coarse_metrics", "leveret_queue_oldest_message_age_seconds",
          "Age of the oldest message, ready or unacknowledged", [](const QueueLoad& queue) {
            return std::chrono::duration<double>{queue.oldest_age.value_or(0us)}.count();
          }};
}

Columns<StreamReport> stream_columns() {
  using S = const StreamReport&;
  // With the depths and the age, since an alert on those tells a stream from a queue by these.
  constexpr std::string_view family = "queue_coarse_metrics";
  return {{family, "leveret_stream_first_offset", "Offset below which a stream keeps nothing",
           [](S s) { return s.first; }},
          {family, "leveret_stream_next_offset", "Offset that a stream's next message will get",
           [](S s) { return s.next; }},
          {family, "leveret_stream_bytes", "Size of a stream's bodies and properties",
           [](S s) { return s.weight; }}};
}

Column<CursorReport> position_column() {
  return {"stream_cursor_metrics", "leveret_stream_cursor_offset",
          "Lowest offset that a cursor has not acknowledged",
          [](const CursorReport& cursor) { return cursor.position; }};
}

Column<CursorReport> lag_column() {
  return {"stream_cursor_metrics", "leveret_stream_cursor_lag",
          "Offsets from a cursor to the end of its stream",
          [](const CursorReport& cursor) { return cursor.lag; }};
}

}  // namespace server::management
