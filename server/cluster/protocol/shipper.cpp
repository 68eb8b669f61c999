#include "server/cluster/protocol/shipper.hpp"

#include <algorithm>

namespace server::cluster {
namespace {

constexpr std::size_t bytes_per_step = routing::mib;

// The follower's applied entries are committed, so the leader has them or has had them.
EntryNumber last_in_common(const storage::History& own, const Hello& hello) {
  EntryNumber common = hello.applied.number;
  for (const storage::EpochRun& theirs : hello.history) {
    const auto ours = std::ranges::find(own, theirs.epoch, &storage::EpochRun::epoch);
    if (ours == own.end()) continue;
    const EntryNumber last = std::min(ours->last, theirs.last);
    if (last >= std::max(ours->first, theirs.first)) common = std::max(common, last);
  }
  return common;
}

bool contradicts(const storage::History& own, LogPosition applied) {
  return applied.number > own.back().last || std::ranges::any_of(own, [&](const auto& run) {
           return run.first <= applied.number && applied.number <= run.last &&
                  run.epoch != applied.epoch;
         });
}

}  // namespace

std::optional<Ack> Shipper::receive(const Message& message, amqp::Writer& out) {
  if (const auto* ack = std::get_if<Ack>(&message)) return *ack;
  const auto* const hello = std::get_if<Hello>(&message);
  if (hello == nullptr || state_ != State::awaits_hello) {
    throw LinkError("the follower has sent a message out of turn");
  }
  greet(*hello, out);
  return std::nullopt;
}

void Shipper::greet(const Hello& hello, amqp::Writer& out) {
  if (hello.epoch > epoch_) throw Deposed("a follower has seen a later leader");
  const storage::History own = replica_.history();
  if (contradicts(own, hello.applied)) {
    write_message(out, Refusal{"this data directory has commits that the leader lacks, as after a "
                               "restore of either"});
    state_ = State::refused;
    return;
  }
  const EntryNumber common = last_in_common(own, hello);
  const storage::CommitLog& log = replica_.log();
  reader_ = std::make_unique<storage::CommitLog::Reader>(log, common + 1);
  if (common + 1 >= log.first()) {
    write_message(out, Start{epoch_, common});
    state_ = State::sends_entries;
    return;
  }
  reader_ = std::make_unique<storage::CommitLog::Reader>(log, replica_.applied().number + 1);
  write_message(out, Start{epoch_});
  state_ = State::sends_checkpoint;
}

bool Shipper::has_news(Round round) const {
  if (state_ != State::sends_entries) return state_ == State::sends_checkpoint;
  return round > last_round_ || reader_->next() <= replica_.log().last().number;
}

void Shipper::fill(amqp::Writer& out, Beat beat) {
  if (state_ == State::sends_checkpoint) return send_piece(out);
  if (state_ != State::sends_entries) return;
  const EntryNumber last = replica_.log().last().number;
  for (const std::size_t before = out.size();
       reader_->next() <= last && out.size() < before + bytes_per_step;) {
    const std::size_t begun = begin_entry(out);
    if (!reader_->read(out)) throw LinkError("the follower is so far behind that the log is gone");
    end_message(out, begun);
  }
  write_message(out, beat);
  last_round_ = beat.round;
}

void Shipper::send_piece(amqp::Writer& out) {
  if (!checkpoint_) checkpoint_.emplace(replica_);
  std::string bytes;
  const auto file = checkpoint_->read(bytes, bytes_per_step);
  write_message(out, Piece{file.value_or(""), bytes});
  if (file) return;
  checkpoint_.reset();
  state_ = State::awaits_hello;
}

}  // namespace server::cluster
