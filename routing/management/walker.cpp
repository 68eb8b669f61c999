#include "routing/management/walker.hpp"

#include "amqp/properties.hpp"
#include "routing/intake.hpp"
#include "routing/stream/stream.hpp"

namespace routing {
namespace {

constexpr std::size_t steps_per_slice = 2048;
constexpr std::size_t bytes_per_slice = mib;

// Null at the end.
Lane* lane_after(Queue& queue, std::optional<LaneId> last) {
  const auto* shelf =
      last ? std::ranges::find(shelves_in_order, shelf_of(*last)) : shelves_in_order.begin();
  for (; shelf != shelves_in_order.end(); ++shelf, last.reset()) {
    Backlog* const backlog = queue.find_shelf(*shelf);
    if (backlog == nullptr) continue;
    auto& lanes = backlog->lanes();
    const auto next = last ? lanes.upper_bound(*last) : lanes.begin();
    if (next != lanes.end()) return &next->second;
  }
  return nullptr;
}

Lane* find_lane(Queue& queue, LaneId id) {
  Backlog* const shelf = queue.find_shelf(shelf_of(id));
  if (shelf == nullptr) return nullptr;
  const auto found = shelf->lanes().find(id);
  return found == shelf->lanes().end() ? nullptr : &found->second;
}

MessageState state_at(Place place) {
  if (place.slot().state == SlotState::held) return MessageState::unacknowledged;
  if (place.lane().id() == delayed_lane) return MessageState::delayed;
  return place.lane().id() == retrying_lane ? MessageState::retrying : MessageState::ready;
}

}  // namespace

void Walker::run() {
  Queue* const queue = host_.topology.find_queue(walk_->queue);
  if (auto failure = check(queue)) return end(std::move(failure));
  while (has_room_in_slice()) {
    if (take_step(*queue) == Step::made) {
      ++steps_;
    } else if (steps_ == 0) {
      return queue->await_page(retry_);
    } else {
      break;
    }
  }
  end({});
}

void Walker::end(amqp::MaybeError failure) {
  walk_->failure = std::move(failure);
  walk_->slice_is_over = true;
  std::function{on_over_}(*this);
}

// The rights are those that a get, and a publish to a queue by its name, would need.
amqp::MaybeError Walker::check(const Queue* queue) const {
  using amqp::ReplyCode;
  const Context& context = host_.context;
  if (context.stopping) return amqp::shutdown_error();
  const Access access = access_of(host_, walk_->user);
  if (auto failure = access.check_queue(Right::read, walk_->queue)) return failure;
  if (queue == nullptr || (fed_by_ && fed_by_->deleted())) {
    return context.not_found("queue", walk_->queue);
  }
  if (queue->owner()) {
    return amqp::error(ReplyCode::resource_locked, "{} is exclusive to a connection",
                       queue->describe());
  }
  if (auto failure = queue->check_readable(/*of_all_shelves=*/true)) return failure;
  if (feed_ && feed_->has_failed()) return unreadable(queue->describe());
  if (queue->stream() == nullptr && walk_->start) {
    return amqp::error(ReplyCode::precondition_failed, "{} is not a stream, so it has no offsets",
                       queue->describe());
  }
  if (queue->stream() != nullptr && walk_->purpose != Walk::Purpose::browse) {
    return amqp::error(ReplyCode::precondition_failed,
                       "{} is a stream: only retention and compaction remove its messages",
                       queue->describe());
  }
  if (walk_->purpose != Walk::Purpose::redrive) return {};

  if (auto failure = access.check_exchange(Right::write, "")) return failure;
  if (walk_->target == walk_->queue) {
    return amqp::error(ReplyCode::precondition_failed, "the target is the queue itself");
  }
  if (walk_->target && host_.topology.find_queue(*walk_->target) == nullptr) {
    return context.not_found("queue", *walk_->target);
  }
  if (context.allowances().disk_for_moves <= 0) {
    return amqp::error(ReplyCode::resource_error, "the disk has no room to move messages");
  }
  return {};
}

bool Walker::has_room_in_slice() const {
  return !walk_->is_through && walk_->taken < walk_->limit && steps_ < steps_per_slice &&
         bytes_ < bytes_per_slice;
}

Walker::Step Walker::take_step(Queue& queue) {
  if (walk_->chosen) return visit_chosen(queue);
  const bool is_in_log =
      queue.stream() != nullptr && (!walk_->cursor || walk_->cursor->lane == stream_lane);
  return is_in_log ? visit_log(queue) : visit_next(queue);
}

Walker::Step Walker::visit_log(Queue& queue) {
  using Kind = StreamStart::Kind;
  std::optional<WalkProgress>& cursor = walk_->cursor;
  Stream& stream = *queue.stream();
  if (!feed_) {
    fed_by_ = queue.shared_from_this();
    feed_.emplace(stream.feeds(),
                  cursor ? StreamStart{Kind::offset, cursor->chunk}
                         : walk_->start.value_or(StreamStart{Kind::offset}),
                  [] {});
  }
  const bool is_wanted = walk_->state.value_or(MessageState::ready) == MessageState::ready;
  const Slot* const slot = is_wanted ? feed_->peek() : nullptr;
  const Offset offset = feed_->position();
  const Offset end = std::min(stream.log().end(), cursor ? cursor->end : no_offset);
  if (is_wanted && slot == nullptr && offset < end) return Step::awaits_page;

  if (!cursor) cursor = {stream_lane, offset, 0, end, host_.context.now.wall};
  if (slot == nullptr || offset >= end) {
    // What is left is the delayed messages, whose lane comes next on that shelf.
    cursor->lane = retrying_lane;
    return Step::made;
  }
  if (matches(*slot->message)) {
    bytes_ += slot->message->footprint();
    walk_->found.push_back({{stream_lane, offset, 0, slot->enqueued_at}, slot->message});
    ++walk_->taken;
  }
  feed_->advance();
  cursor->chunk = offset + 1;
  return Step::made;
}

Walker::Step Walker::visit_next(Queue& queue) {
  std::optional<WalkProgress>& cursor = walk_->cursor;
  Lane* const lane = cursor ? find_lane(queue, cursor->lane) : nullptr;
  if (lane == nullptr || cursor->chunk + cursor->index >= std::min(cursor->end, lane->next())) {
    Lane* const next = lane_after(queue, cursor ? std::optional{cursor->lane} : std::nullopt);
    walk_->is_through = next == nullptr;
    // Sorted later, its newest would get other ids, and move past the end of this walk.
    if (next != nullptr && next->id() == delayed_lane) next->sort_newest();
    const WallTime started_at = cursor ? cursor->started_at : host_.context.now.wall;
    if (next != nullptr) cursor = {next->id(), 0, 0, next->next(), started_at};
    return Step::made;
  }

  Backlog& shelf = *queue.find_shelf(shelf_of(lane->id()));
  Sequence first = cursor->chunk;
  Chunk* const chunk = shelf.chunk_from(*lane, first);
  if (first != cursor->chunk) {
    cursor->chunk = first;
    cursor->index = 0;
    return Step::made;
  }
  if (chunk == nullptr) return Step::awaits_page;
  if (cursor->index >= chunk->slots.size()) {
    cursor->chunk = chunk->end();
    cursor->index = 0;
    return Step::made;
  }
  const Place place{chunk, cursor->index};
  // One from the future is from before the clock was set back.
  const WallTime came_at = place.slot().enqueued_at;
  const bool is_new = walk_->purpose == Walk::Purpose::redrive && cursor->started_at < came_at &&
                      came_at <= host_.context.now.wall;
  const Step step = is_new ? Step::made : visit(queue, shelf, place);
  if (step == Step::made) ++cursor->index;
  return step;
}

Walker::Step Walker::visit_chosen(Queue& queue) {
  std::vector<MessagePlace>& chosen = *walk_->chosen;
  walk_->is_through = chosen.empty();
  if (chosen.empty()) return Step::made;

  const MessagePlace wanted = chosen.back();
  Lane* const lane = find_lane(queue, wanted.lane);
  Backlog* const shelf = queue.find_shelf(shelf_of(wanted.lane));
  Place place{nullptr, wanted.index};
  if (lane != nullptr && wanted.chunk < lane->next()) {
    Sequence first = wanted.chunk;
    Chunk* const chunk = shelf->chunk_from(*lane, first);
    if (first == wanted.chunk && chunk == nullptr) return Step::awaits_page;
    if (first == wanted.chunk && wanted.index < chunk->slots.size()) place.chunk = chunk;
  }
  if (!place || place.slot().state == SlotState::settled ||
      place.slot().enqueued_at != wanted.enqueued_at) {
    skip(Skip::gone);
  } else if (visit(queue, *shelf, place) == Step::awaits_page) {
    return Step::awaits_page;
  }
  chosen.pop_back();
  return Step::made;
}

Walker::Step Walker::visit(Queue& queue, Backlog& shelf, Place place) {
  const Slot& slot = place.slot();
  const MessageState state = state_at(place);
  if (slot.state == SlotState::settled || walk_->state.value_or(state) != state) return Step::made;
  if (!shelf.fetch(place)) return Step::awaits_page;
  if (!matches(*slot.message)) return Step::made;

  bytes_ += slot.message->footprint();
  std::optional<Skip> obstacle;
  if (walk_->purpose == Walk::Purpose::browse) {
    const bool waits = shelf_of(place.lane().id()) == Shelf::waiting;
    walk_->found.push_back({{place.lane().id(), place.chunk->first, place.index, slot.enqueued_at},
                            slot.message,
                            state,
                            slot.returns,
                            waits ? slot.expires_at : queue.expiry_of(slot)});
  } else if (state == MessageState::unacknowledged) {
    obstacle = Skip::unacknowledged;
  } else if (walk_->purpose == Walk::Purpose::remove) {
    queue.delete_message(place);
  } else {
    obstacle = redrive(queue, place);
  }
  obstacle ? skip(*obstacle) : void(++walk_->taken);
  return Step::made;
}

bool Walker::matches(const amqp::Message& message) const {
  if (walk_->filter.empty()) return true;
  const amqp::TableView headers = amqp::Properties::of(message.properties()).header_fields();
  return std::ranges::all_of(walk_->filter, [&](const auto& wanted) {
    const auto value = headers.find(wanted.first);
    return value && value->describe() == wanted.second;
  });
}

// Both halves of the move are in one turn, and so in one batch.
std::optional<Skip> Walker::redrive(Queue& source, Place place) {
  const amqp::Message& dead = *place.slot().message;
  const std::optional<std::string_view> name =
      walk_->target ? std::optional<std::string_view>{*walk_->target} : queue_of_last_death(dead);
  if (!name || *name == source.name()) return Skip::no_origin;
  Queue* const target = host_.topology.find_queue(*name);
  if (target == nullptr) return Skip::no_target;
  // Also where the limit drops the head, since that would trade one message for another.
  Tally longer = target->length();
  longer += place.slot().tally();
  if (!target->options().allows(longer)) return Skip::target_full;

  const amqp::MessageRef message = revived(dead);
  Traits traits = traits_of(*message);
  traits.persistent = traits.persistent || place.chunk->space == Space::durable;
  target->publish_held_back(message, traits);
  host_.context.use_disk_for_move(message->copied_bytes());
  source.delete_message(place);
  target->deliver_if_fleeting(traits);
  return std::nullopt;
}

}  // namespace routing
