#include "routing/management/cursor_orders.hpp"

#include "routing/host.hpp"
#include "routing/stream/stream.hpp"

namespace routing {
namespace {

// Whoever may consume under a name can move its cursor anyway.
amqp::Result<Stream*> stream_for(const Host& host, const CursorOrder& order) {
  const Context& context = host.context;
  if (context.stopping) return amqp::shutdown_error();
  if (auto failure = access_of(host, order.user).check_queue(Right::read, order.queue)) {
    return *failure;
  }
  Queue* const queue = host.topology.find_queue(order.queue);
  if (queue == nullptr) {
    return context.not_found("queue", order.queue);
  }
  if (queue->stream() != nullptr) return queue->stream();
  return amqp::error(amqp::ReplyCode::precondition_failed, "{} is not a stream", queue->describe());
}

}  // namespace

amqp::Result<bool> carry_out(Host& host, const CursorOrder& order) {
  const auto found = stream_for(host, order);
  if (!found) return found.error();
  Stream& stream = **found;
  const bool existed = stream.cursors().contains(order.name);
  if (!order.start) {
    if (auto failure = stream.delete_cursor(order.name)) return *failure;
    return existed;
  }
  const auto cursor = stream.cursor(order.name, *order.start);
  if (!cursor) return cursor.error();
  if (existed) (*cursor)->move_to(*order.start);
  return existed;
}

amqp::Result<bool> is_under_way(const Host& host, const CursorOrder& order) {
  const auto stream = stream_for(host, order);
  if (!stream) return stream.error();
  const auto found = (*stream)->cursors().find(order.name);
  if (found == (*stream)->cursors().end()) return false;
  if (auto failure = (*stream)->check_readable(*found->second)) return *failure;
  return found->second->is_moving();
}

}  // namespace routing
