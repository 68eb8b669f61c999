#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "amqp/wire.hpp"
#include "routing/changes.hpp"
#include "routing/reads.hpp"
#include "storage/types.hpp"

// The values, which docs/storage.md specifies. Each decoder throws DamageError on damage.
namespace storage {

void encode(amqp::Writer& out, const routing::ExchangeDefinition& exchange);
void encode(amqp::Writer& out, const routing::QueueDefinition& queue);
void encode(amqp::Writer& out, const routing::LaneSummary& lane);
void encode(amqp::Writer& out, const routing::SeenSummary& summary);
void encode(amqp::Writer& out, const routing::GroupRecord& group);
void encode(amqp::Writer& out, routing::WallTime time);
void encode(amqp::Writer& out, const routing::PutChunkState& state);
// Requires: a large body has been given its id.
void encode(amqp::Writer& out, std::span<const routing::Slot> chunk);
inline void encode(amqp::Writer& out, std::uint64_t number) { out.u64(number); }

routing::ExchangeDefinition decode_exchange(std::string_view value);
routing::QueueDefinition decode_queue(std::string_view value);
routing::LaneSummary decode_lane(std::string_view value);
routing::SeenSummary decode_seen_summary(std::string_view value);
routing::GroupRecord decode_group(std::string_view value);
routing::WallTime decode_time(std::string_view value);
std::uint64_t decode_number(std::string_view value);
// Adds one of a host's entries, if it is of a kind that a start loads.
void recover_entry(std::string_view key, std::string_view value, routing::Recovered& into);

// Fills the span with the large body of that id, now or before the message is used.
using BodyLoader = std::function<void(BodyId, std::span<char>)>;
std::vector<routing::Slot> decode_chunk(std::string_view value, const BodyLoader& load_body);
void apply_chunk_state(std::string_view value, std::span<routing::Slot> chunk);

}  // namespace storage
