#pragma once

#include "tests/unit/simulation/jobs/ledger.hpp"

namespace tests::simulation::jobs {

// The publishers and consumers. They tell the ledger all that they do and see. Each command is
// followed by the host's turns, and by no step of the store.
class Crew {
 public:
  // A connection with one channel, on which it gets or consumes from one queue.
  struct Worker {
    struct Settlement {
      Hold hold;
      routing::Outcome outcome;
    };

    // If it is, the host carries out its next command at once.
    bool is_idle() const { return !awaits_reply && unconfirmed.empty(); }

    routing::ConnectionId id{};
    std::string queue;
    bool publishes = false;
    bool is_transactional = false;
    bool consumes = false;
    bool no_ack = false;
    std::uint16_t prefetch = 0;
    bool awaits_reply = false;
    bool commit_may_fail = false;
    std::uint64_t published = 0;
    std::map<std::uint64_t, JobId> unconfirmed;
    std::map<routing::DeliveryTag, Hold> held;  // With those that have lapsed.
    std::vector<Settlement> committing;
  };

  Crew(Random& random, Testbed& testbed, const Plans& plans, Ledger& ledger);

  // Each of these does nothing if no worker can do it now.
  void hire();
  void dismiss();
  void publish();
  void get();
  void settle(routing::Outcome outcome);
  // Sends one key on two channels, and lets the store work until the second is answered.
  void publish_twice();

  Worker& hire(Worker worker);
  void dismiss_all();
  bool acknowledge_all();
  // Sends the method on a channel of its own, and lets the store work until that has its reply.
  Event call(const routing::Request& method);
  void forget_all() { workers_.clear(); }

  // These two require that the host is at rest.
  void check_all_are_answered() const;
  bool has_free_consumer(const std::string& queue) const;

 private:
  // What one seed's messages are like.
  struct Habits {
    std::size_t groups;
    std::size_t keys;
    std::size_t percent_persistent;
    std::size_t percent_delayed;
    std::size_t percent_with_ttl;
    std::size_t largest_burst;
  };

  Worker* any_worker(const std::function<bool(const Worker&)>& fits);
  std::string any_work_queue();
  std::string any_key();
  routing::Command new_job(Worker& worker, const std::string& queue, const std::string& key);
  void send(const Worker& worker, std::vector<routing::Command> commands);
  void dismiss(Worker& worker);
  void settle(Worker& worker, routing::DeliveryTag tag, routing::Outcome outcome, bool publishes);
  void finish_transaction(Worker& worker, std::vector<routing::Command> commands, bool commits);
  void work_until(const std::function<bool()>& is_done);

  void receive_all();
  void receive(const Event& event);
  void receive_delivery(Worker& worker, routing::DeliveryTag tag, bool redelivered,
                        const amqp::Message& message);
  void receive_answer(Worker& worker, std::uint64_t through, bool multiple, Intake intake);

  Random& random_;
  Testbed& testbed_;
  Rig& rig_ = testbed_.rig();
  const Plans& plans_;
  Ledger& ledger_;
  Habits habits_;
  std::map<routing::ConnectionId, Worker> workers_;
  routing::ConnectionId caller_{};
  std::optional<Event> reply_;
};

}  // namespace tests::simulation::jobs
