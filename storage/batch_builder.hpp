#pragma once

#include "amqp/wire.hpp"
#include "routing/changes.hpp"
#include "storage/database.hpp"
#include "storage/keys.hpp"
#include "storage/large_bodies.hpp"

namespace storage {

// Turns changes to one space into one atomic write. For the commit thread only.
class BatchBuilder {
 public:
  BatchBuilder(Database& database, BodyId& last_body_id)
      : database_(database), bodies_(database, batch_, last_body_id) {}

  void add(HostId host, const routing::Change& change);
  void put_number(std::string_view key, std::uint64_t number);
  LargeBodies& bodies() { return bodies_; }
  Batch& batch() { return batch_; }
  // Writes what has been added, if anything.
  void write(bool sync);

 private:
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

  Database& database_;
  Batch batch_;
  amqp::Writer value_;
  LargeBodies bodies_;
};

}  // namespace storage
