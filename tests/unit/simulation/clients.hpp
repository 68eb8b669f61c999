#pragma once

#include "tests/unit/simulation/simulation.hpp"

namespace tests::simulation {

// Random commands, a few of which are mistakes.
//
// A queue's name says which features it may have, since a few combinations have more than one right
// outcome, which depends on when the disk answers. queue_test.cpp covers most of those.
//   work-N   No length limit. Only these get dead letters.
//   short-N  A length limit, and no message that expires.
//   brief-N  Exclusive or auto-delete, with no delivery limit.
class Clients {
 public:
  Clients(Random& random, Simulation& simulation) : random_(random), simulation_(simulation) {}

  // Null if none can take a command.
  Channel* any_channel();
  void connect();
  void disconnect();
  void open_channel();

  void declare_queue(Channel& channel);
  void remove_queue(Channel& channel);
  void declare_exchange(Channel& channel);
  void remove_exchange(Channel& channel);
  void bind(Channel& channel);
  void unbind(Channel& channel);
  void change_policy();

  void publish(Channel& channel);
  // A persistent message through the default exchange.
  void put(Channel& channel, const std::string& queue, std::size_t size);
  void get(Channel& channel);
  void consume(Channel& channel);
  void cancel(Channel& channel);
  void settle(Channel& channel, routing::Outcome outcome);
  void extend(Channel& channel);
  void end_transaction(Channel& channel);

  // A queue's TTL is watched at its head alone, so it needs a clock that never goes back.
  bool uses_queue_ttl() const { return uses_queue_ttl_; }

 private:
  std::string any_queue();
  std::string any_exchange();
  std::string work_queue() { return fmt::format("work-{}", 1 + random_.below(3)); }
  std::string any_key();
  std::size_t any_size();
  amqp::FieldTable any_headers();
  // For the kind of name, without "x-".
  std::vector<std::string> settings_for(std::string_view kind) const;
  void add_setting(amqp::FieldTable& table, std::string_view kind, const std::string& prefix,
                   const std::string& setting);

  Random& random_;
  Simulation& simulation_;
  Model& model_ = simulation_.model;
  Policies policies_;
  std::uint64_t last_number_ = 0;  // Of messages and consumers alike.

  bool uses_queue_ttl_ = random_.percent(60);
  std::size_t mistake_percent_ = random_.one_of({0, 2, 8});
  std::size_t durable_percent_ = random_.one_of({60, 90, 100});
  std::size_t setting_percent_ = random_.one_of({10, 30, 50});
  std::size_t persistent_percent_ = random_.one_of({30, 80, 100});
  bool uses_backoff_ = random_.percent(50);
  std::size_t delay_percent_ = random_.one_of({0, 10, 50});
  std::size_t ttl_percent_ = random_.one_of({0, 5, 40});
  std::size_t large_percent_ = random_.one_of({0, 2, 10});
  std::size_t huge_bodies_left_ = random_.percent(10) ? 3 : 0;
};

}  // namespace tests::simulation
