#pragma once

#include <functional>
#include <map>

#include "amqp/message.hpp"
#include "routing/core/intrusive.hpp"
#include "routing/queue/chunk.hpp"
#include "routing/reports.hpp"

namespace routing {

// What a delivery from a stream is settled by.
struct Receipt {
  Offset offset = no_offset;
  std::uint64_t term = 0;  // Of its cursor, if it has one.
};

// A message on its way out of a queue.
struct Taken {
  bool needs_settling() const { return place || receipt.offset != no_offset; }

  amqp::MessageRef message;
  Place place;  // Where a backlog holds it until it is settled.
  bool redelivered = false;
  Receipt receipt;
};

// A consumer, as its queue sees it.
class Subscriber {
 public:
  Subscriber() = default;
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  virtual ~Subscriber() = default;

  virtual bool has_room() const = 0;
  // It has left the rotation, and must see to it that Queue::resume() is called when it has room.
  virtual void wait_for_room() = 0;
  virtual void deliver(Taken&& taken) = 0;
  // Its queue has been deleted, and has forgotten it.
  virtual void orphan() = 0;
  virtual ConsumerReport report() const = 0;

  std::int64_t priority = 0;
  bool no_ack = false;
  bool exclusive = false;
  ListLink member_link;
  ListLink turn_link;
  SetLink rank_link;
};

// One queue's consumers, and whose turn it is. Only those that may have room are in the rotation,
// so a delivery costs the same however many are full.
class Subscribers {
 public:
  explicit Subscribers(bool single_active) : single_active_(single_active) {}

  std::size_t count() const { return count_; }
  Subscriber* first() { return all_.empty() ? nullptr : &all_.front(); }

  const auto& all() const { return all_; }
  bool is_active(const Subscriber& subscriber) const {
    return !single_active_ || active_ == &subscriber;
  }

  // When it is turned on, the oldest consumer stays active.
  void set_single_active(bool single_active);
  void add(Subscriber& subscriber);
  void remove(Subscriber& subscriber);
  // Puts it back in the rotation. False if it was there, or has no claim to be.
  bool resume(Subscriber& subscriber);

  // The consumer whose turn it is, of those with room and the highest priority; or null.
  Subscriber* next();
  // Sends the one that next() gave to the back.
  void rotate() {
    Level& level = rotation_.begin()->second;
    level.splice(level.end(), level, level.begin());
  }

 private:
  using Level = List<Subscriber, &Subscriber::turn_link>;

  List<Subscriber, &Subscriber::member_link> all_;  // Oldest first.
  // So that the next active one is found without a search.
  SortedSet<Subscriber, &Subscriber::rank_link, &Subscriber::priority> ranked_;
  std::size_t count_ = 0;
  std::map<std::int64_t, Level, std::greater<>> rotation_;
  bool single_active_;
  Subscriber* active_ = nullptr;
};

}  // namespace routing
