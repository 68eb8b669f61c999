#pragma once

#include <map>
#include <string>

#include "amqp/message.hpp"
#include "storage/database.hpp"

namespace storage {

// Stores each large body of one space once, for as long as any chunk holds it. For the commit
// thread only: a count of holders is read and written back, which is safe since nobody else writes.
class LargeBodies {
 public:
  LargeBodies(Database& database, Batch& batch, BodyId& last_body_id)
      : database_(database), batch_(batch), last_body_id_(last_body_id) {}

  void hold(std::string_view reference_key, const amqp::MessageRef& message);
  // Removes a chunk's reference, and the body with its last reference.
  void release(std::string_view reference_key);
  void release(std::string_view reference_key, BodyId body);
  // Removes what a crash has left of bodies that were being written ahead of their batch.
  void erase_unfinished();
  // Must come just before the batch is written.
  void finish_batch();

 private:
  struct Holders {
    std::uint64_t before = 0;
    std::uint64_t after = 0;
    std::uint64_t body_size = 0;
    amqp::MessageRef source;  // Of the bytes, should they not be stored yet.
  };

  Holders& holders_of(BodyId body);
  void write_ahead(std::span<const BodyId> bodies);
  void erase_body(BodyId body, std::uint64_t size);

  Database& database_;
  Batch& batch_;
  BodyId& last_body_id_;
  std::map<BodyId, Holders> bodies_;
  std::map<std::string, BodyId, std::less<>> new_references_;  // Not yet in the database.
};

}  // namespace storage
