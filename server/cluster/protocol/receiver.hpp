#pragma once

#include <functional>

#include "server/cluster/protocol/charter.hpp"
#include "server/cluster/protocol/messages.hpp"
#include "storage/replica/transfer.hpp"

namespace server::cluster {

// The leader will not have this member. The message says why.
struct Refused : LinkError {
  using LinkError::LinkError;
};

// A follower's end of the link to its leader. Its calls throw LinkError and StorageError.
class Receiver {
 public:
  // `joining` is the identity to take, but for its epoch, once the leader has answered.
  Receiver(storage::Replica& replica, storage::Identity joining,
           std::function<std::uint64_t()> disk_free)
      : replica_(replica), joining_(std::move(joining)), disk_free_(std::move(disk_free)) {}

  void say_hello(amqp::Writer& out) const;
  void receive(const Message& message, amqp::Writer& out);
  // Apart from receive(), so that the leader gets its answer first.
  void apply_committed();

  // 0 until the leader has answered.
  Epoch epoch() const { return epoch_; }
  bool awaits_checkpoint() const { return checkpoint_.has_value(); }

 private:
  void on(const Start& start, amqp::Writer& out);
  void on(const Entry& entry, amqp::Writer& out);
  void on(const Beat& beat, amqp::Writer& out);
  void on(const Piece& piece, amqp::Writer& out);

  storage::Replica& replica_;
  storage::Identity joining_;
  std::function<std::uint64_t()> disk_free_;
  Epoch epoch_ = 0;
  bool is_matched_ = false;  // All of its log is the leader's.
  EntryNumber committed_ = 0;
  std::optional<storage::IncomingCheckpoint> checkpoint_;
};

}  // namespace server::cluster
