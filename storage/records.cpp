#include "storage/records.hpp"

#include "amqp/properties.hpp"
#include "routing/exchange/exchange.hpp"
#include "storage/fields.hpp"
#include "storage/keys.hpp"
#include "storage/stream_records.hpp"

namespace storage {
namespace {

using routing::Slot;
using routing::SlotState;
using routing::WallTime;

// What follows the flags byte of a message in a chunk. A time or an envelope that is left out is
// the previous message's, which makes a run of small messages cost little more than its bodies.
constexpr std::uint8_t has_message = 1;
constexpr std::uint8_t has_time = 2;
constexpr std::uint8_t has_expiry = 4;
constexpr std::uint8_t has_envelope = 8;
constexpr std::uint8_t has_body_id = 16;

amqp::Envelope read_envelope(amqp::Reader& in) {
  const amqp::Envelope envelope{in.short_string(), in.short_string(), in.long_string(),
                                in.long_string()};
  // Consumers are sent the properties as they are.
  if (amqp::Properties{}.decode(envelope.properties) || amqp::validate_table(envelope.notes)) {
    in.fail();
  }
  return envelope;
}

bool is_consistent(const routing::LaneSummary& lane) {
  routing::Sequence end = 0;
  for (const auto [from, to] : lane.holes) {
    if (from < end || to < from) return false;
    end = to;
  }
  return routing::is_known_lane(lane.lane) && end <= lane.next && lane.head <= lane.next &&
         lane.messages.count <= lane.next - lane.head;
}

// These are part of the format, though they are defined elsewhere.
static_assert(amqp::large_body_size == 32'768 && routing::max_chunk_messages == 256);
static_assert(routing::stable_hash("leveret") == 0x187C4E8B1FB6DAD7);

std::uint8_t flags_of(const Slot& slot, const Slot* previous) {
  std::uint8_t flags = has_message;
  if (previous == nullptr || slot.enqueued_at != previous->enqueued_at) flags |= has_time;
  if (slot.expires_at != routing::never) flags |= has_expiry;
  if (previous == nullptr || !slot.message->has_envelope_of(*previous->message)) {
    flags |= has_envelope;
  }
  if (slot.message->large_body() != nullptr) flags |= has_body_id;
  return flags;
}

amqp::MessageRef read_message(amqp::Reader& in, const amqp::Envelope& envelope, bool is_large,
                              const BodyLoader& load_body) {
  constexpr std::size_t largest_body = 1024 * routing::mib;
  const std::uint32_t size = in.u32();
  if (is_large != (size >= amqp::large_body_size) || size > largest_body) in.fail();
  if (!is_large || in.failed()) return amqp::Message::make(envelope, in.bytes(size));

  const BodyId id = in.u64();
  auto draft = amqp::Message::draft(envelope, size);
  load_body(id, {draft.body, size});
  draft.message->large_body()->stored_as = id;
  return std::move(draft.message);
}

}  // namespace

void encode(amqp::Writer& out, const routing::ExchangeDefinition& exchange) {
  out.short_string(exchange.name)
      .short_string(exchange.type)
      .u8(exchange.auto_delete ? 1 : 0)
      .u8(exchange.internal ? 1 : 0)
      .long_string(exchange.arguments.view().encoded());
}

routing::ExchangeDefinition decode_exchange(std::string_view value) {
  amqp::Reader in{value};
  routing::ExchangeDefinition exchange{std::string{in.short_string()},
                                       std::string{in.short_string()},
                                       true,
                                       read_flag(in),
                                       read_flag(in),
                                       read_table(in)};
  if (routing::is_built_in_exchange(exchange.name)) in.fail();
  require_complete(in, "exchange");
  return exchange;
}

void encode(amqp::Writer& out, const routing::QueueDefinition& queue) {
  out.u64(static_cast<std::uint64_t>(queue.id))
      .short_string(queue.name)
      .u8(queue.auto_delete ? 1 : 0)
      .long_string(queue.arguments.view().encoded())
      .short_string(queue.creator);
}

routing::QueueDefinition decode_queue(std::string_view value) {
  amqp::Reader in{value};
  routing::QueueDefinition queue{routing::QueueId{in.u64()},
                                 std::string{in.short_string()},
                                 true,
                                 read_flag(in),
                                 read_table(in),
                                 std::string{in.short_string()}};
  require_complete(in, "queue");
  return queue;
}

void encode(amqp::Writer& out, const routing::LaneSummary& lane) {
  out.u64(static_cast<std::uint64_t>(lane.queue)).u16(lane.lane);
  out.u64(lane.head).u64(lane.next).u64(lane.delivery_mark);
  out.u64(lane.messages.count).u64(lane.messages.bytes).u8(lane.has_deadlines ? 1 : 0);
  write_time(out, lane.oldest);
  for (const routing::SequenceRange hole : lane.holes) out.u64(hole.from).u64(hole.to);
}

routing::LaneSummary decode_lane(std::string_view value) {
  amqp::Reader in{value};
  routing::LaneSummary lane{routing::QueueId{in.u64()},
                            in.u16(),
                            in.u64(),
                            read_quantity(in),
                            in.u64(),
                            {in.u64(), in.u64()},
                            read_flag(in),
                            read_time(in),
                            {}};
  while (!in.at_end()) lane.holes.push_back({in.u64(), in.u64()});
  if (!is_consistent(lane)) in.fail();
  require_complete(in, "queue summary");
  return lane;
}

std::uint64_t decode_number(std::string_view value) {
  amqp::Reader in{value};
  const std::uint64_t number = in.u64();
  require_complete(in, "counter");
  return number;
}

void encode(amqp::Writer& out, const routing::SeenSummary& summary) {
  out.u64(static_cast<std::uint64_t>(summary.queue));
  out.u64(summary.generations.from).u64(summary.generations.to);
  write_time(out, summary.newest_since);
}

routing::SeenSummary decode_seen_summary(std::string_view value) {
  amqp::Reader in{value};
  const routing::SeenSummary summary{
      routing::QueueId{in.u64()}, {read_quantity(in), read_quantity(in)}, read_time(in)};
  // Each generation is searched for every key.
  if (summary.generations.to - summary.generations.from > 2) in.fail();
  require_complete(in, "summary of deduplication keys");
  return summary;
}

void encode(amqp::Writer& out, const routing::GroupRecord& group) {
  out.u64(static_cast<std::uint64_t>(group.queue)).u64(group.id).u16(group.lane).u8(group.priority);
  if (group.leader) out.u16(group.leader->lane).u64(group.leader->sequence);
}

routing::GroupRecord decode_group(std::string_view value) {
  amqp::Reader in{value};
  routing::GroupRecord group{routing::QueueId{in.u64()}, in.u64(), in.u16(), in.u8()};
  if (!in.at_end()) group.leader = routing::Position{in.u16(), read_quantity(in)};
  const auto is_blocked = [](routing::LaneId lane) { return lane >= routing::first_blocked_lane; };
  if ((group.lane != 0 && !is_blocked(group.lane)) ||
      (group.leader && is_blocked(group.leader->lane))) {
    in.fail();
  }
  require_complete(in, "message group");
  return group;
}

void encode(amqp::Writer& out, WallTime time) { write_time(out, time); }

WallTime decode_time(std::string_view value) {
  amqp::Reader in{value};
  const WallTime time = read_time(in);
  require_complete(in, "deduplication key");
  return time;
}

void recover_entry(std::string_view key, std::string_view value, routing::Recovered& into) {
  amqp::Reader in{key};
  const auto tag = static_cast<Tag>(in.u8());
  const HostId host{in.u32()};
  const auto require_key = [&](std::string_view expected) {
    if (key != expected) throw DamageError("a stored definition or summary is under another's key");
  };
  if (tag == Tag::exchange) {
    require_key(exchange_key(host, into.exchanges.emplace_back(decode_exchange(value)).name));
  } else if (tag == Tag::queue) {
    require_key(Key{tag, host, into.queues.emplace_back(decode_queue(value)).id});
  } else if (tag == Tag::lane) {
    const routing::LaneSummary& lane = into.lanes.emplace_back(decode_lane(value));
    require_key(Key{tag, host, lane.queue}.add(lane.lane));
  } else if (tag == Tag::seen_summary) {
    require_key(Key{tag, host, into.seen_keys.emplace_back(decode_seen_summary(value)).queue});
  } else if (tag == Tag::group) {
    const routing::GroupRecord& group = into.groups.emplace_back(decode_group(value));
    require_key(group_key(host, group.queue, group.id));
  } else if (tag == Tag::stream) {
    require_key(Key{tag, host, into.streams.emplace_back(decode_stream(value)).queue});
  } else if (tag == Tag::cursor) {
    const routing::CursorRecord& cursor = into.cursors.emplace_back(decode_cursor(value));
    require_key(text_key(tag, host, cursor.queue, cursor.name));
  } else if (tag == Tag::binding) {
    into.bindings.push_back(parse_binding_key(key));
  } else if (tag == Tag::last_queue_id) {
    into.last_queue_id = routing::QueueId{decode_number(value)};
  }
}

void encode(amqp::Writer& out, std::span<const Slot> chunk) {
  out.u16(static_cast<std::uint16_t>(chunk.size()));
  const Slot* previous = nullptr;
  for (const Slot& slot : chunk) {
    if (!slot.message) {
      out.u8(0);
      continue;
    }
    const amqp::Message& message = *slot.message;
    const std::uint8_t flags = flags_of(slot, std::exchange(previous, &slot));
    out.u8(flags);
    if ((flags & has_time) != 0) write_time(out, slot.enqueued_at);
    if ((flags & has_expiry) != 0) write_time(out, slot.expires_at);
    if ((flags & has_envelope) != 0) {
      out.short_string(message.exchange()).short_string(message.routing_key());
      out.long_string(message.properties()).long_string(message.notes());
    }
    if (const amqp::LargeBody* body = message.large_body()) {
      out.u32(slot.body_size).u64(body->stored_as);
    } else {
      out.long_string(message.body());
    }
  }
}

std::vector<Slot> decode_chunk(std::string_view value, const BodyLoader& load_body) {
  amqp::Reader in{value};
  const std::size_t count = in.u16();
  if (count == 0 || count > routing::max_chunk_messages) in.fail();
  std::vector<Slot> chunk(in.failed() ? 0 : count);

  WallTime enqueued_at;
  amqp::Envelope envelope;
  std::uint8_t needed = has_message | has_time | has_envelope;  // The first inherits nothing.
  for (Slot& slot : chunk) {
    const std::uint8_t flags = in.u8();
    if (flags == 0) {
      slot.state = SlotState::settled;
      continue;
    }
    if ((flags & needed) != needed || flags >= 2 * has_body_id) in.fail();
    needed = has_message;
    if ((flags & has_time) != 0) enqueued_at = read_time(in);
    slot.enqueued_at = enqueued_at;
    if ((flags & has_expiry) != 0) slot.expires_at = read_time(in);
    if ((flags & has_envelope) != 0) envelope = read_envelope(in);
    slot.message = read_message(in, envelope, (flags & has_body_id) != 0, load_body);
    slot.body_size = static_cast<std::uint32_t>(slot.message->body().size());
  }
  require_complete(in, "chunk of messages");
  return chunk;
}

void encode(amqp::Writer& out, const routing::PutChunkState& state) {
  write_bits(out, state.settled);
  for (const auto& returned : state.returned) {
    out.u8(returned.index).u32(returned.returns).u8(static_cast<std::uint8_t>(returned.doom));
  }
}

void apply_chunk_state(std::string_view value, std::span<Slot> chunk) {
  amqp::Reader in{value};
  const ChunkBits settled = read_bits(in);
  for (std::size_t index = 0; index < chunk.size(); ++index) {
    if (settled[index]) chunk[index] = {.state = SlotState::settled};
  }
  while (!in.at_end()) {
    const std::size_t index = in.u8();
    const std::uint32_t returns = in.u32();
    const auto doom = static_cast<routing::DeathReason>(in.u8());
    if (index >= chunk.size() ||
        (doom > routing::DeathReason::delivery_limit && doom != routing::DeathReason::retry)) {
      in.fail();
    } else {
      chunk[index].returns = returns;
      chunk[index].doom = doom;
    }
  }
  require_complete(in, "chunk state");
}

}  // namespace storage
