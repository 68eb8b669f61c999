#pragma once

#include <bitset>

#include "amqp/wire.hpp"
#include "routing/core/mixing.hpp"
#include "routing/types.hpp"

// The parts that values are made of. A bad one fails the reader.
namespace storage {

inline void write_time(amqp::Writer& out, routing::WallTime time) {
  out.u64(static_cast<std::uint64_t>(time.time_since_epoch().count()));
}

// No time, count or sequence number comes near this, and sums of smaller ones cannot overflow.
inline std::uint64_t read_quantity(amqp::Reader& in) {
  const std::uint64_t number = in.u64();
  if (number >= 1ULL << 62U) in.fail();
  return number;
}

inline routing::WallTime read_time(amqp::Reader& in) {
  return routing::WallTime{routing::Duration{read_quantity(in)}};
}

inline bool read_flag(amqp::Reader& in) {
  const std::uint8_t byte = in.u8();
  if (byte > 1) in.fail();
  return byte != 0;
}

// For the small files beside the store.
inline std::string with_checksum(amqp::Writer& out) {
  return out.u64(routing::stable_hash(out.view())).str();
}

using ChunkBits = std::bitset<routing::max_chunk_messages>;
inline constexpr std::size_t bits_per_word = 64;

inline void write_bits(amqp::Writer& out, const ChunkBits& bits) {
  for (std::size_t bit = 0; bit < bits.size(); bit += bits_per_word) {
    out.u64(((bits >> bit) & ChunkBits{UINT64_MAX}).to_ullong());
  }
}

inline ChunkBits read_bits(amqp::Reader& in) {
  ChunkBits bits;
  for (std::size_t bit = 0; bit < bits.size(); bit += bits_per_word) {
    bits |= ChunkBits{in.u64()} << bit;
  }
  return bits;
}

}  // namespace storage
