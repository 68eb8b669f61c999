#include "routing/stream/named_cursor.hpp"

namespace routing {
namespace {

// How long a cancelled consumer may go without settling what it holds, before another gets that.
constexpr Duration grace_of_cancelled = std::chrono::seconds{3};

}  // namespace

NamedCursor::NamedCursor(Context& context, const Log& log, Feeds& feeds, std::string name)
    : context_(context), log_(log), feeds_(feeds), name_(std::move(name)) {}

void NamedCursor::recover(const CursorRecord& record) {
  const Offset next = log_.summary().next;
  unread_ = std::min(record.position, next);
  mark_ = DeliveryMark{std::min(record.delivery_mark, next)};
  is_placed_ = true;
}

Offset NamedCursor::position() const {
  return std::max(log_.head(), held_.empty() ? wanted() : std::min(wanted(), *held_.begin()));
}

CursorReport NamedCursor::report(const std::string& queue) const {
  return {queue, name_, position(), log_.summary().next - position(), member_count_, held_.size()};
}

void NamedCursor::move_to(const StreamStart& start) {
  seeker_.emplace(
      feeds_, start, [this] { look_for_start(); },
      [this] { context_.queue_work.add(look_again_); });
  look_for_start();
}

void NamedCursor::look_for_start() {
  if (!seeker_) return;
  if (seeker_->seeks_time()) seeker_->peek();
  if (seeker_->has_failed()) context_.client_work.take_all_from(waiters_);
  if (seeker_->seeks_time()) return;

  const Offset start = seeker_->position();
  seeker_.reset();
  if (!std::exchange(is_placed_, true)) mark_ = DeliveryMark{start};
  start_term(start);
  changed();
  placed_in_ = context_.journal.pending();
  context_.journal.await(commit_alarm_, placed_in_);
  active_ == nullptr ? hand_over() : wake_active();
}

bool NamedCursor::has_arrived(Task& retry) {
  if (!seeker_ && context_.journal.is_committed(placed_in_)) return true;
  waiters_.add(retry);
  if (!seeker_) context_.journal.await(commit_alarm_, placed_in_);
  return false;
}

void NamedCursor::note_commit() {
  context_.client_work.take_all_from(waiters_);
  wake_active();
}

void NamedCursor::erase() {
  start_term(0);
  seeker_.reset();
  active_ = nullptr;
  grace_.cancel();
  writer_.link.unlink();
  context_.client_work.take_all_from(waiters_);
  if (std::exchange(is_placed_, false)) {
    context_.journal.record(Space::durable, DeleteCursor{log_.summary().queue, name_});
  }
}

void NamedCursor::rest() {
  if (is_placed_ && mark_.draw_back(context_.journal)) changed();
}

void NamedCursor::write() {
  context_.journal.record(Space::durable,
                          PutCursor{{log_.summary().queue, name_, position(), mark_.to_store()}});
}

void NamedCursor::start_term(Offset position) {
  ++term_;
  unread_ = position;
  held_.clear();
  returned_.clear();
}

void NamedCursor::join(Member& member) {
  members_.insert(member);
  ++member_count_;
  if (active_ == nullptr && !grace_.link.is_linked()) hand_over();
}

void NamedCursor::leave(Member& member) {
  member.link.unlink();
  --member_count_;
  if (active_ != &member) return;
  active_ = nullptr;
  if (held_.empty()) return hand_over();
  context_.timeouts.set(grace_, context_.now.steady + grace_of_cancelled);
}

void NamedCursor::hand_over() {
  grace_.cancel();
  // While nobody waits, a cancelled consumer may take its time.
  if (!members_.empty() || held_.empty()) start_term(position());
  if (members_.empty()) return rest();
  // The oldest of the highest priority.
  active_ = &*members_.lower_bound(*members_.rbegin());
  wake_active();
}

void NamedCursor::wake_active() {
  if (active_ != nullptr) context_.queue_work.add(active_->work);
}

void NamedCursor::skip_to(Offset offset) {
  if (offset <= wanted()) return;
  returned_.erase(returned_.begin(), returned_.lower_bound(offset));
  unread_ = std::max(unread_, offset);
  changed();
}

bool NamedCursor::may_deliver() {
  Journal& journal = context_.journal;
  if (mark_.keep_ahead_of(wanted(), journal)) {
    changed();
    journal.hurry(journal.pending());
  }
  const CommitId clearance = mark_.covering(wanted(), journal);
  if (journal.is_committed(clearance)) return true;
  journal.await(commit_alarm_, clearance);
  return false;
}

void NamedCursor::note_delivery(Taken& taken) {
  const Offset offset = wanted();
  returned_.empty() ? void(++unread_) : void(returned_.erase(returned_.begin()));
  held_.insert(held_.end(), offset);
  taken.redelivered = mark_.deliver(offset);
  taken.receipt.term = term_;
}

void NamedCursor::settle(Receipt receipt, Outcome outcome) {
  if (is_void(receipt)) return;
  held_.erase(*held_.begin() == receipt.offset ? held_.begin() : held_.find(receipt.offset));
  if (outcome == Outcome::ack || outcome == Outcome::reject) {
    changed();
  } else {
    returned_.insert(receipt.offset);
    wake_active();
  }
  if (active_ != nullptr) return;
  if (held_.empty()) return hand_over();
  context_.timeouts.set(grace_, context_.now.steady + grace_of_cancelled);
}

}  // namespace routing
