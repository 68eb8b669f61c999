#pragma once

#include "server/cluster/protocol/charter.hpp"
#include "server/cluster/protocol/messages.hpp"
#include "storage/replica/transfer.hpp"

namespace server::cluster {

// A follower has seen a later epoch, so this leader's is over.
struct Deposed : LinkError {
  using LinkError::LinkError;
};

// The leader's end of the link to one follower. Its calls throw LinkError and StorageError.
class Shipper {
 public:
  Shipper(storage::Replica& replica, Epoch epoch) : replica_(replica), epoch_(epoch) {}

  // Answers into `out`. An acknowledgement is for the quorum.
  std::optional<Ack> receive(const Message& message, amqp::Writer& out);
  // True if fill() has more than a beat to send.
  bool has_news(Round round) const;
  // Adds about a MiB at most. Requires: the log had all of the round when `beat` was taken.
  void fill(amqp::Writer& out, Beat beat);

  bool is_refused() const { return state_ == State::refused; }
  bool sends_checkpoint() const { return state_ == State::sends_checkpoint; }

 private:
  enum class State : std::uint8_t { awaits_hello, sends_checkpoint, sends_entries, refused };

  void greet(const Hello& hello, amqp::Writer& out);
  void send_piece(amqp::Writer& out);

  storage::Replica& replica_;
  Epoch epoch_;
  State state_ = State::awaits_hello;
  // During a checkpoint, it keeps the entries that must follow.
  std::unique_ptr<storage::CommitLog::Reader> reader_;
  std::optional<storage::OutgoingCheckpoint> checkpoint_;
  Round last_round_ = 0;
};

}  // namespace server::cluster
