#pragma once

#include <string_view>
#include <vector>

#include "amqp/wire.hpp"
#include "routing/changes.hpp"
#include "routing/reads.hpp"

// As records.hpp, for streams.
namespace storage {

void encode(amqp::Writer& out, const routing::StreamSummary& summary);
void encode(amqp::Writer& out, const routing::LogEntry& entry);
void encode(amqp::Writer& out, const routing::LogPlace& place);
void encode(amqp::Writer& out, const routing::CursorRecord& cursor);

routing::StreamSummary decode_stream(std::string_view value);
routing::LogEntry decode_log_entry(std::string_view key, std::string_view value);
routing::LogPlace decode_log_place(std::string_view value);
routing::CursorRecord decode_cursor(std::string_view value);

// Empties the slots that the entry has removed. Throws DamageError if the two disagree.
void apply_log_entry(const routing::LogEntry& entry, std::span<routing::Slot> chunk);

}  // namespace storage
