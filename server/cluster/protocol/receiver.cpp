#include "server/cluster/protocol/receiver.hpp"

namespace server::cluster {
namespace {

void require_turn(bool is_expected) {
  if (!is_expected) throw LinkError("the leader has sent a message out of turn");
}

}  // namespace

void Receiver::say_hello(amqp::Writer& out) const {
  write_message(out, Hello{replica_.identity().epoch, replica_.applied(), replica_.history()});
}

void Receiver::receive(const Message& message, amqp::Writer& out) {
  if (const auto* refusal = std::get_if<Refusal>(&message))
    throw Refused(std::string{refusal->reason});
  std::visit(
      [&](const auto& one) {
        if constexpr (requires { this->on(one, out); }) {
          on(one, out);
        } else {
          require_turn(false);
        }
      },
      message);
}

void Receiver::on(const Start& start, amqp::Writer& /*out*/) {
  require_turn(!is_matched_ && !checkpoint_);
  if (start.epoch < replica_.identity().epoch) throw LinkError("that leader has been deposed");
  // First, or an earlier leader could cut what this one is told we have.
  joining_.epoch = epoch_ = start.epoch;
  replica_.set_identity(joining_);
  if (!start.common) {
    checkpoint_.emplace(replica_);
    return;
  }
  require_turn(replica_.applied().number <= *start.common &&
               *start.common <= replica_.log().last().number);
  replica_.cut_after(*start.common);
  is_matched_ = true;
}

void Receiver::on(const Entry& entry, amqp::Writer& /*out*/) {
  require_turn(is_matched_);
  if (!replica_.append(entry.record, epoch_)) throw LinkError("an entry has come damaged");
}

void Receiver::on(const Beat& beat, amqp::Writer& out) {
  require_turn(is_matched_);
  replica_.sync();
  const EntryNumber last = replica_.log().last().number;
  committed_ = std::min(beat.committed, last);
  write_message(out, Ack{last, beat.round, disk_free_()});
}

void Receiver::on(const Piece& piece, amqp::Writer& out) {
  require_turn(checkpoint_.has_value());
  if (piece.file.empty()) {
    checkpoint_->install();
    checkpoint_.reset();
    return say_hello(out);
  }
  if (!checkpoint_->write(piece.file, piece.bytes)) throw LinkError("a file has a malformed name");
  write_message(out, Ack{});
}

void Receiver::apply_committed() { replica_.apply_through(committed_); }

}  // namespace server::cluster
