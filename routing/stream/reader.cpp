#include "routing/stream/reader.hpp"

#include "routing/stream/stream.hpp"

namespace routing {

StreamReader::StreamReader(Stream& stream, Subscriber& subscriber, ReaderOptions&& options,
                           std::shared_ptr<NamedCursor> cursor)
    : context_(stream.context_),
      stream_(stream),
      subscriber_(subscriber),
      filter_(std::move(options.filter)),
      cursor_(std::move(cursor)),
      feed_(std::make_unique<Feed>(
          stream.feeds_, cursor_ ? StreamStart{} : options.start, [this] { work(); },
          [this] { resume(); })) {
  stream.readers_.push_back(*this);
  cursor_ ? cursor_->join(member_) : resume();
}

void StreamReader::stop() {
  feed_.reset();
  link.unlink();
  if (member_.link.is_linked()) cursor_->leave(member_);
}

void StreamReader::settle(Receipt receipt, Outcome outcome) {
  if (outcome == Outcome::ack) stream_.count_(MessageStat::ack, 1);
  if (cursor_) cursor_->settle(receipt, outcome);
}

const Slot* StreamReader::next_slot() {
  if (!cursor_) return feed_->peek();
  // What it has read ahead may since have been deleted, by a tombstone that is gone too.
  if (std::exchange(term_, cursor_->term()) != cursor_->term()) feed_->drop_buffer();
  for (;;) {
    feed_->seek(cursor_->wanted());
    const Slot* const slot = feed_->peek();
    cursor_->skip_to(feed_->position());
    if (cursor_->wanted() == feed_->position()) return slot;
  }
}

void StreamReader::work() {
  // Deliveries end when the socket's window is full, but a filter could go on and on.
  constexpr std::int64_t most_skipped = 4096;
  constexpr std::int64_t skips_per_unit_of_fuel = 4;
  if (!feed_ || !is_active() || context_.stopping) return;

  std::uint64_t delivered = 0;
  std::int64_t skipped = 0;
  while (skipped < most_skipped) {
    if (!subscriber_.has_room()) {
      subscriber_.wait_for_room();
      break;
    }
    const Slot* const slot = next_slot();
    if (slot == nullptr) break;
    if (!filter_.passes(*slot->message)) {
      feed_->advance();
      if (cursor_) cursor_->skip_to(feed_->position());
      ++skipped;
      continue;
    }
    if (cursor_ && !cursor_->may_deliver()) break;
    Taken taken{slot->message, {}, false, {feed_->position()}};
    if (cursor_) cursor_->note_delivery(taken);
    if (taken.redelivered) stream_.count_(MessageStat::redeliver, 1);
    feed_->advance();
    subscriber_.deliver(std::move(taken));
    ++delivered;
  }
  if (delivered > 0) stream_.count_(MessageStat::deliver, delivered);
  context_.fuel -= skipped / skips_per_unit_of_fuel;
  if (skipped == most_skipped) resume();
}

}  // namespace routing
