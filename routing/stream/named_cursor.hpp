#pragma once

#include <optional>
#include <set>

#include "routing/queue/delivery_mark.hpp"
#include "routing/queue/subscribers.hpp"
#include "routing/stream/feed.hpp"

namespace routing {

// How far the consumers that share a name have acknowledged, and which of them is active.
//
// Its position is the lowest offset that is not acknowledged. A takeover or a reset starts a new
// term from there, and makes void the deliveries of the last.
class NamedCursor {
 public:
  struct Member {
    std::int64_t priority = 0;
    Task& work;  // Is scheduled when it may have something to deliver.
    SetLink link;
  };

  // recover() or move_to() must follow.
  NamedCursor(Context& context, const Log& log, Feeds& feeds, std::string name);
  void recover(const CursorRecord& record);

  Offset position() const;
  CursorReport report(const std::string& queue) const;
  bool has_members() const { return member_count_ > 0; }

  // A time takes a read, and it stays where it is until then.
  void move_to(const StreamStart& start);
  bool is_moving() const { return seeker_.has_value(); }
  // The read that it waits for is failing.
  bool is_stuck() const { return seeker_ && seeker_->has_failed(); }
  // True if it is where it was last moved to, on disk too. If not, `retry` waits.
  bool has_arrived(Task& retry);
  void erase();
  // Records exactly what has been delivered.
  void rest();

  void join(Member& member);
  void leave(Member& member);
  bool is_active(const Member& member) const { return active_ == &member; }

  // For the active member: the offset to deliver next, if there is a message there.
  Offset wanted() const { return returned_.empty() ? unread_ : *returned_.begin(); }
  // Nothing from wanted() up to `offset` is to be delivered.
  void skip_to(Offset offset);
  // False if wanted() must wait for a commit.
  bool may_deliver();
  // Completes the delivery of wanted().
  void note_delivery(Taken& taken);
  std::uint64_t term() const { return term_; }
  bool is_void(Receipt receipt) const { return receipt.term != term_; }
  void settle(Receipt receipt, Outcome outcome);

 private:
  void look_for_start();
  void start_term(Offset position);
  void hand_over();
  void wake_active();
  void note_commit();
  void changed() { context_.journal.record_later(Space::durable, writer_); }
  void write();

  Context& context_;
  const Log& log_;
  Feeds& feeds_;
  std::string name_;

  Offset unread_ = 0;  // Below it, what is in neither set is acknowledged.
  std::set<Offset> held_;
  std::set<Offset> returned_;
  std::uint64_t term_ = 0;
  DeliveryMark mark_;

  SortedSet<Member, &Member::link, &Member::priority> members_;
  std::size_t member_count_ = 0;
  Member* active_ = nullptr;

  std::optional<Feed> seeker_;
  bool is_placed_ = false;
  CommitId placed_in_{};
  TaskList waiters_;

  Task writer_{[this] { write(); }};
  Task look_again_{[this] { look_for_start(); }};
  Alarm<CommitId> commit_alarm_{[this] { note_commit(); }};
  Alarm<SteadyTime> grace_{[this] { hand_over(); }};
};

}  // namespace routing
