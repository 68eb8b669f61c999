#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "routing/commands.hpp"
#include "routing/core/context.hpp"
#include "routing/core/occasional.hpp"
#include "routing/core/trend.hpp"
#include "routing/exchange/binding.hpp"
#include "routing/queue/backlog.hpp"
#include "routing/queue/groups.hpp"
#include "routing/queue/queue_options.hpp"
#include "routing/queue/seen_keys.hpp"
#include "routing/queue/subscribers.hpp"
#include "routing/reports.hpp"

namespace routing {

class Stream;

// Keeps messages on up to three shelves (ready, waiting, blocked), hands them to consumers, and
// ends those that its options say must go. Consumers and transactions share it with the topology,
// so it can outlive its deletion; it is then empty, and what they do to it has no effect.
class Queue : public Destination, public std::enable_shared_from_this<Queue> {
 public:
  // `on_unused` must delete it.
  Queue(Context& context, QueueDefinition definition, QueueOptions options,
        std::optional<ConnectionId> owner, std::function<void(Queue&)> on_unused);
  ~Queue();

  const QueueDefinition& definition() const { return definition_; }
  const QueueOptions& options() const { return options_; }
  const std::string& name() const { return definition_.name; }
  std::string describe() const { return context_.describe("queue", name()); }
  std::optional<ConnectionId> owner() const { return owner_; }
  bool deleted() const { return deleted_; }
  // Null unless it is a stream.
  Stream* stream() const { return stream_.get(); }
  amqp::MaybeError refuse_if_stream(std::string_view method) const;
  // With those that wait for an earlier message of their group. Of a stream, all that it keeps.
  Tally ready() const {
    if (stream_) return kept_in_stream();
    return groups_ ? groups_->blocked().ready() += ready_.ready() : ready_.ready();
  }
  // What its length limits count: the messages that are ready, and those that wait for a time.
  Tally length() const { return waiting_ ? waiting_->ready() += ready() : ready(); }
  std::size_t consumer_count() const { return subscribers_.count(); }
  const Subscribers& subscribers() const { return subscribers_; }
  QueueLoad load(Now now) const;
  QueueReport report(Now now) const;

  // Takes its options anew, from its arguments and these.
  void apply_policies(AppliedPolicies policies);

  // These throw std::runtime_error for a record that its type of queue cannot have.
  void recover(const LaneSummary& summary);
  void recover(const SeenSummary& summary) { seen_keys().recover(summary); }
  void recover(const GroupRecord& record) { groups().recover(record); }
  void recover(const StreamSummary& summary);
  void recover(const CursorRecord& record);
  void finish_recovery();
  void accept(Page&& page);

  // True if it would keep this message on disk, so that a confirm must wait for the commit.
  bool stores(const Traits& traits) const {
    return definition_.durable && (traits.persistent || options_.stores_all());
  }
  Space space_for(const Traits& traits) const {
    return stores(traits) ? Space::durable : Space::spill;
  }
  // False if its length limit refuses that many more.
  bool has_room_for(Tally incoming) const {
    return options_.overflow == Overflow::drop_head || options_.allows(incoming += length());
  }
  // Takes a message, and delivers it at once if it can. False if it is refused.
  bool publish(const amqp::MessageRef& message, const Traits& traits);
  // As publish(), but nothing is delivered yet, and a stored message not before it is committed.
  bool publish_held_back(const amqp::MessageRef& message, const Traits& traits);
  // Follows publish_held_back() once the whole change is made: with a TTL of 0 it is now or never.
  void deliver_if_fleeting(const Traits& traits);

  bool deduplicates() const { return options_.deduplicates && !deleted_; }
  SeenKeys& seen_keys();
  // Whether the headers that its options make it read are valid.
  amqp::MaybeError check_ids(const amqp::Message& message) const;
  // As publish_held_back(), but a duplicate is dropped, and counts as taken.
  // Requires: if it deduplicates, seen_keys() has answered about the message's key.
  bool publish_once(const amqp::MessageRef& message, const Traits& traits);

  amqp::MaybeError check_subscribe(bool exclusive);
  void subscribe(Subscriber& subscriber);
  void unsubscribe(Subscriber& subscriber);
  void resume(Subscriber& subscriber) {
    if (subscribers_.resume(subscriber) && ready().count > 0) wake();
  }

  // Consumers can be served while the messages that wait for a time cannot be read.
  amqp::MaybeError check_readable(bool of_all_shelves = false) const;
  // The next message. If there is none though some are ready, `retry` runs when there may be.
  std::optional<Taken> get(bool no_ack, Task& retry);
  void settle(Place place, Outcome outcome);
  // True while rejected or retried messages may be waiting to be read from disk, or for room. They
  // count as ready, and a purge would lose them, so `retry` is made to wait.
  bool is_still_dead_lettering(Task& retry);
  std::uint64_t purge();
  // Empties it for good, and orphans its consumers.
  void erase();
  // Has it deleted, though not before the messages that were rejected from it have left.
  void delete_as_unused();
  // Starts x-expires again.
  void renew();
  // Records exactly what has been delivered.
  void record_deliveries();

  // For a Walker. Null if no message has been there.
  Backlog* find_shelf(Shelf which);
  // `retry` runs as soon as a read has ended, before its page can be evicted.
  void await_page(Task& retry) { page_waiters_.add(retry); }
  WallTime expiry_of(const Slot& slot) const;
  // Ends a ready message, with no dead letter.
  void delete_message(Place place);

  // Counts a dead letter that found no queue, and now and then logs why.
  void count_dropped_dead_letter(std::string_view why);

  Quota::Ticket creators_ticket;

 private:
  // One that `comes` needs only a read, a commit or the next turn. One that `waits` may for long.
  enum class Head : std::uint8_t { deliverable, gone, comes, waits };

  void wake() { context_.queue_work.add(work_); }
  void work();
  void run_page_waiters();
  bool expires_at_once(const Traits& traits) const {
    return std::min(traits.ttl, options_.message_ttl) == Duration{};
  }
  void count(MessageStat stat, std::uint64_t amount = 1) {
    meter_.add(stat, context_.now.steady, amount);
    type_stats().deliveries.add(stat, context_.now.steady, amount);
  }
  HostStats<Meter>::OfQueueType& type_stats() {
    return context_.stats.by_type[static_cast<std::size_t>(options_.type)];
  }

  // In queue_publishing.cpp.
  void count_arrival() {
    meter_.add(MessageStat::publish, context_.now.steady);
    ++context_.stats.enqueued;
  }
  bool refuses(const amqp::MessageRef& message);
  void append(const amqp::MessageRef& message, const Traits& traits, CommitId visible_after);
  static Slot make_slot(const amqp::MessageRef& message, WallTime enqueued_at,
                        const Traits& traits) {
    return {message, enqueued_at, traits.ttl == forever ? never : enqueued_at + traits.ttl,
            static_cast<std::uint32_t>(message->body().size())};
  }
  void enqueue_ready(std::uint8_t priority, Slot&& slot, Space space, CommitId visible_after);
  Position append_to_lane(LaneId lane, Slot&& slot, Space space, CommitId visible_after);

  // In queue_delivery.cpp.
  void dispatch();
  Place next_deliverable();
  Head examine(Backlog& source, Place place);
  Taken take(Place place, bool is_get, bool no_ack);
  void give_back(Place place, Outcome outcome);
  void restore(Place place);
  void settle_in_lane(Place place);

  Backlog& shelf(Shelf which);
  Backlog& shelf_at(Place place) { return shelf(shelf_of(place.lane().id())); }
  // Calls `visit` with each shelf that it has.
  static void for_each_shelf(auto& queue, auto visit) {
    visit(queue.ready_);
    if (queue.waiting_) visit(*queue.waiting_);
    if (queue.groups_) visit(queue.groups_->blocked());
  }

  Tally kept_in_stream() const;
  Stream& stored_stream() const;

  // In queue_reports.cpp.
  std::optional<Slot> oldest_message() const;

  // In queue_groups.cpp.
  Groups& groups();
  std::optional<GroupId> group_in(const Slot& slot) const;
  Place next_among_groups();
  Head sort_by_group(Place place);
  void wait_at_group_limit(LaneId lane);
  void block(Place place, GroupId id);
  Place next_past_limit();
  bool has_next_among_groups();

  // In queue_waiting.cpp.
  Position put_off(LaneId lane, Slot slot, Space space, WallTime due);
  void back_off(Place place);
  void release_due();
  bool release_earliest_in(Chunk& chunk);
  void end_wait(Place place);

  // In queue_removal.cpp.
  WallTime deadline_of(const Slot& slot) const;
  void watch_deadline(WallTime deadline);
  void expire();
  bool expire_head(Lane& lane);
  void expire_due(Backlog& source);
  bool expire_within(Backlog& source, Chunk& chunk);
  bool may_have_doomed() const {
    return ready_.may_have_doomed() || (groups_ && groups_->blocked().may_have_doomed());
  }
  Backlog& shelf_to_trim();
  void trim();
  bool try_to_kill(Place place, DeathReason reason);
  bool has_fuel();
  void look_again_soon();
  void look_again();
  bool has_room_to_move(const Backlog& source);
  // Whether a message that leaves for this reason is written anywhere.
  bool moves_on(DeathReason reason) const {
    return options_.dead_letter_exchange || reason == DeathReason::retry;
  }
  void send_dead_letter(const amqp::MessageRef& message, DeathReason reason);
  void kill_held(Place place, DeathReason reason);
  void kill(Place place, DeathReason reason);

  Context& context_;
  QueueDefinition definition_;
  QueueOptions options_;
  std::optional<ConnectionId> owner_;
  Backlog ready_;
  std::unique_ptr<Backlog> waiting_;     // Null until a message has had to wait.
  std::unique_ptr<Groups> groups_;       // Null until it has had the option.
  std::shared_ptr<SeenKeys> seen_keys_;  // Null until a key has come.
  std::unique_ptr<Stream> stream_;
  Subscribers subscribers_;
  AppliedPolicies policies_;
  MessageMeter meter_;
  mutable std::unique_ptr<std::array<Trend, 3>> trends_;  // Ready, unacknowledged and waiting.
  SteadyTime opened_at_;
  std::uint64_t dead_letters_dropped_ = 0;
  std::uint64_t duplicates_ = 0;
  bool deleted_ = false;
  bool trim_is_behind_ = false;
  bool consumer_awaits_commit_ = false;
  Occasional dropped_warning_;
  Occasional group_limit_warning_;

  TaskList waiters_;  // Tried again after each work().
  TaskList page_waiters_;
  Task work_{[this] { work(); }};
  Alarm<WallTime> deadline_alarm_{[this] { wake(); }};
  Alarm<CommitId> commit_alarm_{[this] { wake(); }};
  Alarm<SteadyTime> room_alarm_{[this] { look_again(); }};
  std::function<void(Queue&)> on_unused_;
  Task delete_again_{[this] { delete_as_unused(); }};
  Alarm<SteadyTime> unused_alarm_{[this] { delete_as_unused(); }};
};

}  // namespace routing
