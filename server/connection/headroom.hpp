#pragma once

#include <atomic>
#include <memory>

#include "routing/rules/allowance.hpp"

namespace server {

// Why a connection has stopped at a publish.
enum class Shortage : std::uint8_t { none, disk, memory, intake, body_on_disk, body_in_memory };

// Whether the node has room for another message. The monitor keeps it up to date, and connections
// on any thread ask it.
struct Headroom {
  // What holds up every publish now.
  Shortage shortage() const {
    if (allowances->disk_is_low) return Shortage::disk;
    if (allowances->memory_is_low) return Shortage::memory;
    return allowances->intake.is_exceeded() ? Shortage::intake : Shortage::none;
  }
  bool has_alarm() const { return allowances->disk_is_low || allowances->memory_is_low; }
  // Connections then read and write in small steps.
  bool buffers_are_short() const { return allowances->buffers.is_half_used(); }

  std::shared_ptr<routing::Allowances> allowances = std::make_shared<routing::Allowances>();
  std::size_t max_message_size = routing::Allowance::unlimited;
  // How many bytes of large bodies the disk could still take.
  std::atomic<std::uint64_t> disk_room{UINT64_MAX};
};

// The memory that a connection keeps from others.
struct Holding {
  Holding& operator+=(Holding other) {
    large_bodies += other.large_bodies;
    buffers += other.buffers;
    return *this;
  }
  Holding& operator-=(Holding other) {
    large_bodies -= other.large_bodies;
    buffers -= other.buffers;
    return *this;
  }

  std::size_t large_bodies = 0;
  std::size_t buffers = 0;
};

}  // namespace server
