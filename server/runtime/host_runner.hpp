#pragma once

#include <asio/steady_timer.hpp>
#include <functional>
#include <future>
#include <list>
#include <optional>

#include "routing/virtual_host.hpp"
#include "server/runtime/event_loop.hpp"
#include "server/runtime/memory_pool.hpp"
#include "storage/store_threads.hpp"

namespace server {

// Runs a virtual host on one event loop: gives it its inputs and the time, and carries its
// effects to the connections and the store. Any thread may call it, but a loop's thread none of
// the methods that wait.
class HostRunner : public std::enable_shared_from_this<HostRunner> {
 public:
  struct Home {
    const EventLoops& loops;
    storage::StoreThreads& store;
    MemoryPool& message_memory;
    MemoryPool& write_memory;
    routing::Allowance& intake;
  };

  HostRunner(const Home& home, storage::HostId id, routing::Settings settings,
             routing::Recovered&& recovered);

  const std::string& name() const { return name_; }
  storage::HostId id() const { return id_; }
  const std::shared_ptr<routing::Quota>& connections() const { return connections_; }

  void submit(routing::Input&& input);
  void committed(routing::CommitId through);
  void loaded(routing::Page&& page);
  // The id for a client inside the broker. `receive` is called on the host's loop, until the
  // output with the farewell.
  routing::ConnectionId attach(std::function<void(routing::Output&&)> receive);

  // Has the host's loop call `order`, as part of a turn.
  void tell(std::function<void(routing::VirtualHost&)> order);
  // The same, and waits for the answer.
  template <typename Question>
  auto ask(Question question) {
    std::packaged_task<decltype(question(host_))(routing::VirtualHost&)> task{std::move(question)};
    auto answer = task.get_future();
    tell([shared = std::make_shared<decltype(task)>(std::move(task))](routing::VirtualHost& host) {
      (*shared)(host);
    });
    return answer.get();
  }
  template <typename Question>
  auto inspect(Question question) {
    return ask([&](routing::VirtualHost& host) { return question(host.inspect()); });
  }
  // `condition` is tried after each turn. Throws the failure if the host halts.
  void wait_until(std::function<bool(const routing::VirtualHost&)> condition);
  // Waits until every durable change so far is committed.
  void flush();

  void begin_stop(const amqp::Error& reason);
  // Waits until the host has sent its clients away and all is committed.
  void stop(const amqp::Error& reason);
  void wait_until_stopped_or_halted();
  // The store has failed. The host takes no more turns, so it confirms and answers nothing.
  void halt(const std::exception_ptr& failure);
  // Waits until it has let go of the store, the memory and its loop's clock. Whoever still holds
  // it can ask questions, and a client is only sent away.
  void retire();

 private:
  struct Waiter {
    std::function<bool(const routing::VirtualHost&)> condition;
    std::shared_ptr<std::promise<void>> met;
  };

  template <typename Step>
  void run(Step step);
  void schedule_turn();
  void finish_turn();

  void fail_all_who_wait();
  void report_memory();
  void send_outputs();
  void wake_in(routing::Duration wait);

  const EventLoops& loops_;
  EventLoop& loop_;
  storage::StoreThreads& store_;
  MemoryPool::Member message_memory_;
  MemoryPool::Member write_memory_;
  routing::Allowance& intake_;
  routing::Allowance::Claim unabsorbed_{intake_};  // What it has been given beyond its budgets.
  storage::HostId id_;
  std::string name_;
  std::shared_ptr<routing::Quota> connections_ = std::make_shared<routing::Quota>();

  routing::VirtualHost host_;
  routing::Effects effects_;  // Kept between turns for its capacity.
  std::exception_ptr failure_;
  bool turn_is_scheduled_ = false;
  std::optional<asio::steady_timer> timer_;  // Empty once it has retired.
  bool timer_is_set_ = false;
  std::list<Waiter> waiters_;
  std::map<routing::ConnectionId, std::function<void(routing::Output&&)>> local_clients_;
};

}  // namespace server
