#pragma once

#include <map>
#include <string>

#include "amqp/wire.hpp"
#include "routing/changes.hpp"
#include "storage/database.hpp"
#include "storage/keys.hpp"

namespace storage {

// Turns changes to one space into one atomic write. For the commit thread only: the count of a
// large body's holders is read and written back, which is safe since nobody else writes.
class BatchBuilder {
 public:
  BatchBuilder(Database& database, BodyId& last_body_id)
      : database_(database), last_body_id_(last_body_id) {}

  void add(HostId host, const routing::Change& change);
  void put_number(std::string_view key, std::uint64_t number);
  // Removes a chunk's reference to its large body, and the body with its last reference.
  void release_body(std::string_view reference_key, BodyId body);

  // Removes what a crash has left of bodies that were being written ahead of their batch.
  void erase_unfinished_bodies();
  Batch& batch() { return batch_; }
  // Writes what has been added, if anything.
  void write(bool sync);

 private:
  struct Holders {
    std::uint64_t before = 0;
    std::uint64_t after = 0;
    std::uint64_t body_size = 0;
    amqp::MessageRef source;  // Of the bytes, should they not be stored yet.
  };

  void apply(HostId host, const routing::PutExchange& change);
  void apply(HostId host, const routing::DeleteExchange& change);
  void apply(HostId host, const routing::PutQueue& change);
  void apply(HostId host, const routing::DeleteQueue& change);
  void apply(HostId host, const routing::PutBinding& change);
  void apply(HostId host, const routing::DeleteBinding& change);
  void apply(HostId host, const routing::PutLane& change);
  void apply(HostId host, const routing::DeleteLane& change);
  void apply(HostId host, const routing::PutChunk& change);
  void apply(HostId host, const routing::PutChunkState& change);
  void apply(HostId host, const routing::DeleteChunk& change);
  void apply(HostId host, const routing::MoveDeadline& change);
  void apply(HostId host, const routing::Discard& change);
  void apply(HostId host, const routing::PutSeenSummary& change);
  void apply(HostId host, const routing::DeleteSeenSummary& change);
  void apply(HostId host, const routing::PutSeenKeys& change);
  void apply(HostId host, const routing::PutGroup& change);
  void apply(HostId host, const routing::DeleteGroup& change);
  void apply(HostId host, const routing::PutStream& change);
  void apply(HostId host, const routing::DeleteStream& change);
  void apply(HostId host, const routing::PutLogEntry& change);
  void apply(HostId host, const routing::DeleteLogEntry& change);
  void apply(HostId host, const routing::PutCursor& change);
  void apply(HostId host, const routing::DeleteCursor& change);
  void apply(HostId host, const routing::SetLatest& change);
  void apply(HostId host, const routing::ForgetHost& change);
  void apply(HostId host, const routing::SetRecord& change);

  template <typename Value>
  void put(std::string_view key, const Value& value);
  void note_freed(std::uint64_t bytes);
  void hold_body(std::string_view reference_key, const amqp::MessageRef& message);
  Holders& holders_of(BodyId body);
  void add_bodies();
  void write_ahead(std::span<const BodyId> bodies);
  void erase_body(BodyId body, std::uint64_t size);

  Database& database_;
  BodyId& last_body_id_;
  Batch batch_;
  amqp::Writer value_;
  std::map<BodyId, Holders> bodies_;
  std::map<std::string, BodyId, std::less<>> new_references_;  // Not yet in the database.
};

// The number stored under `key`; 0 if there is none.
std::uint64_t read_number(const Database& database, std::string_view key);

}  // namespace storage
