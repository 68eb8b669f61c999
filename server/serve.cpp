#include "server/serve.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "server/address.hpp"
#include "server/catalog/bootstrap.hpp"
#include "server/cluster/membership.hpp"
#include "server/identity.hpp"
#include "server/node.hpp"
#include "server/ports.hpp"
#include "server/runtime/machine.hpp"
#include "server/service_manager.hpp"
#include "storage/types.hpp"

namespace server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Only wakes the main thread.
constexpr int wake_signal = SIGUSR1;
// Between attempts to open the store. The pause doubles while failures follow each other.
constexpr auto shortest_pause = 100ms;
constexpr auto longest_pause = 3200ms;
constexpr auto healed_after = 30s;

// Keeps a Node running until a signal says otherwise.
class Supervisor {
 public:
  Supervisor(const Settings& settings, const sigset_t& signals)
      : settings_(settings), signals_(signals), ports_(settings) {}

  // Returns the signal that ends it.
  int run() {
    for (auto pause = shortest_pause; stop_signal_ == 0;
         pause = std::min(2 * pause, longest_pause)) {
      const auto started = Clock::now();
      try {
        settings_.cluster.is_on() ? run_member() : run_alone();
      } catch (const storage::StorageError& failure) {
        if (!may_pass(failure)) throw;
        if (Clock::now() - started > healed_after) pause = shortest_pause;
        report(failure.what());
        turn_away_for(pause);
      }
    }
    return stop_signal_;
  }

 private:
  static void wake() { ::kill(::getpid(), wake_signal); }

  void run_alone() {
    Node node{settings_, ports_, wake};
    start(node);
    announce();
    keep(node, [] {});
  }

  // A member has a node only while it leads.
  void run_member() {
    if (!has_served_) check_definitions_for_cluster(settings_.definitions_file);
    cluster::Membership membership{settings_, storage_settings(settings_), ports_, wake};
    announce();
    while (stop_signal_ == 0) {
      const auto tenure = membership.take_tenure();
      tenure ? lead(membership, *tenure) : wait(100ms);
    }
    membership.leave();
    membership.flush();
  }

  void lead(cluster::Membership& membership, cluster::Tenure& tenure) {
    try {
      Node node{settings_, ports_, wake, &tenure};
      start(node);
      log::at(log::Level::info, "this node leads the cluster, and serves its clients");
      keep(node, [&] {
        if (stop_signal_ != 0) membership.leave();
      });
    } catch (const storage::UnavailableError& outage) {
      log::at(log::Level::warning, "clients are sent away: {}", outage.what());
    }
  }

  void start(Node& node) {
    node.recover();
    if (!has_bootstrapped_) node.bootstrap();
    has_bootstrapped_ = true;
    node.serve();
  }

  void keep(Node& node, const std::function<void()>& on_committed) {
    while (stop_signal_ == 0 && !node.failure()) wait(node.tick());
    node.stop(on_committed);
    if (const auto failure = node.failure()) std::rethrow_exception(failure);
  }

  // At the first start only a full disk is waited out: the rest are an operator's mistakes.
  bool may_pass(const storage::StorageError& failure) const {
    if (stop_signal_ != 0 || dynamic_cast<const storage::DamageError*>(&failure) != nullptr) {
      return false;
    }
    return has_served_ || dynamic_cast<const storage::DiskFullError*>(&failure) != nullptr;
  }

  void report(std::string_view failure) {
    if (Clock::now() < quiet_until_) return;
    quiet_until_ = Clock::now() + 1min;
    tell_service_manager("STATUS=The store has failed; trying to reopen it");
    log::at(log::Level::error,
            "the store has failed, so no client is served until it has been reopened: {}", failure);
  }

  void announce() {
    quiet_until_ = {};
    tell_service_manager("READY=1\nSTATUS=Serving clients");
    if (std::exchange(has_served_, true)) {
      log::write(log::Level::info, "the store has been reopened, and clients are served again");
      return;
    }
    std::string line = fmt::format("{} {} is ready:", product_name, product_version);
    for (const management::Listening& listener : ports_.listening()) {
      line += fmt::format(" {}://{}", listener.scheme,
                          with_port(settings_.bind_address, listener.port));
    }
    log::write(log::Level::info, line);
  }

  // Those who come in the last moments wait, and may find the store open.
  void turn_away_for(std::chrono::milliseconds pause) {
    for (const auto end = Clock::now() + pause; stop_signal_ == 0 && Clock::now() < end;) {
      if (pause > shortest_pause) ports_.turn_away();
      wait(shortest_pause);
    }
  }

  void wait(std::chrono::nanoseconds longest) {
    const timespec patience{longest / 1s, (longest % 1s).count()};
    const int received = sigtimedwait(&signals_, nullptr, &patience);
    if (received == SIGHUP) ports_.reload_certificates();
    if (received != SIGTERM && received != SIGINT) return;
    stop_signal_ = received;
    tell_service_manager("STOPPING=1\nSTATUS=Stopping");
    ports_.close();
  }

  const Settings& settings_;
  const sigset_t& signals_;
  Ports ports_;
  bool has_served_ = false;
  bool has_bootstrapped_ = false;
  int stop_signal_ = 0;
  Clock::time_point quiet_until_;
};

}  // namespace

int serve(const Settings& settings) {
  // Before any thread starts, so that each inherits the mask.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int one : {SIGTERM, SIGINT, SIGHUP, wake_signal}) sigaddset(&signals, one);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Each has its call fail instead.
  for (const int one : {SIGPIPE, SIGXFSZ}) std::signal(one, SIG_IGN);

  if (!settings.cluster.node_name.empty()) set_node_name(settings.cluster.node_name);
  log::start(settings.log_level, settings.log_format);
  if (!FileLimit::raise()) log::at(log::Level::warning, "cannot raise the limit on open files");

  // Failures go through the log, so that they are JSON if the rest is.
  try {
    const int received = Supervisor{settings, signals}.run();
    log::at(log::Level::info, "stopped on {}", received == SIGTERM ? "SIGTERM" : "SIGINT");
    return EXIT_SUCCESS;
  } catch (const storage::DamageError& damage) {
    log::at(log::Level::error, "the data directory is damaged: {}. Run `leveret check`",
            damage.what());
  } catch (const std::exception& failure) {
    log::write(log::Level::error, failure.what());
  }
  return EXIT_FAILURE;
}

}  // namespace server
