#include "server/runtime/hosts.hpp"

#include <random>

#include "server/runtime/host_runner.hpp"

namespace server {
namespace {

using routing::VirtualHost;

template <typename Map>
auto values_of(const Map& map) {
  std::vector<typename Map::mapped_type> values;
  values.reserve(map.size());
  for (const auto& [key, value] : map) values.push_back(value);
  return values;
}

routing::HostReport report_of(HostRunner& host) {
  return host.inspect([](const routing::Inspector& inspector) { return inspector.host(); });
}

}  // namespace

Hosts::Hosts(const EventLoops& loops, storage::Engine& engine, const Settings& settings,
             const Budgets& budgets, std::function<void()> on_failure)
    : loops_(loops),
      engine_(engine),
      settings_(settings),
      budgets_(budgets),
      on_failure_(std::move(on_failure)),
      message_memory_(budgets.messages),
      write_memory_(budgets.writes) {
  storage::StoreThreads::Listener listener{
      [this](storage::HostId host, routing::CommitId id) { on_committed(host, id); },
      [this](storage::HostId id, routing::Page&& page) {
        if (const auto host = with_id(id)) host->loaded(std::move(page));
      },
      [this](const std::exception_ptr& failure) { halt(failure); }};
  store_ = std::make_unique<storage::StoreThreads>(engine, std::move(listener));
}

void Hosts::halt(const std::exception_ptr& failure) {
  {
    const std::lock_guard lock{mutex_};
    if (failure_) return;
    failure_ = failure;
    for (const auto& [id, host] : open_) host->halt(failure);
  }
  records_committed_.notify_one();
  on_failure_();
}

std::exception_ptr Hosts::failure() const {
  const std::lock_guard lock{mutex_};
  return failure_;
}

void Hosts::stop() {
  const auto hosts = all_open();
  // All at once, so that they share their syncs.
  for (const auto& host : hosts) host->begin_stop(amqp::shutdown_error());
  for (const auto& host : hosts) {
    host->wait_until_stopped_or_halted();
    host->retire();
  }
  store_.reset();
}

std::shared_ptr<HostRunner> Hosts::open(const std::string& name, storage::HostId id,
                                        routing::Rules rules,
                                        std::vector<routing::Definition> unfinished_import) {
  const auto import =
      std::make_shared<routing::Import>(std::move(unfinished_import), rules.max_queues);
  std::random_device entropy;
  routing::Settings settings{
      .name = name,
      .seed = std::uniform_int_distribution<std::uint64_t>{}(entropy),
      .overrun_memory = budgets_.writes,
      .allowances = budgets_.allowances,
      .consumer_timeout = settings_.consumer_timeout,
      .commits_for_every_confirm = settings_.cluster.is_on(),
      .rules = std::move(rules),
      .quotas_of = [this](const std::string& user) { return quotas_of(user); }};
  auto host =
      std::make_shared<HostRunner>(HostRunner::Home{loops_, *store_, message_memory_, write_memory_,
                                                    budgets_.allowances->intake},
                                   id, std::move(settings), engine_.recover(id));
  const std::lock_guard lock{mutex_};
  open_[id] = host;
  if (failure_) host->halt(failure_);
  // Its first turn follows, in which messages may expire, and need what the import brings.
  host->tell([import](VirtualHost& one) {
    while (!one.apply_some(*import)) {
    }
  });
  return host;
}

void Hosts::list(const std::shared_ptr<HostRunner>& host) {
  const std::lock_guard lock{mutex_};
  listed_[host->name()] = host;
}

void Hosts::close(const std::shared_ptr<HostRunner>& host) {
  routing::HostReport last = report_of(*host);
  last.forget_rates();
  last.exchanges = 0;
  host->retire();
  const std::lock_guard lock{mutex_};
  of_closed_ += last;
  open_.erase(host->id());
  listed_.erase(host->name());
}

std::shared_ptr<HostRunner> Hosts::find(const std::string& name) const {
  const std::lock_guard lock{mutex_};
  const auto found = listed_.find(name);
  return found == listed_.end() ? nullptr : found->second;
}

std::shared_ptr<HostRunner> Hosts::with_id(storage::HostId id) const {
  const std::lock_guard lock{mutex_};
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<HostRunner>> Hosts::all() const {
  const std::lock_guard lock{mutex_};
  return values_of(listed_);
}

std::vector<std::shared_ptr<HostRunner>> Hosts::all_open() const {
  const std::lock_guard lock{mutex_};
  return values_of(open_);
}

routing::HostReport Hosts::report() const {
  std::unique_lock lock{mutex_};
  routing::HostReport total = of_closed_;
  const auto hosts = values_of(listed_);
  lock.unlock();
  for (const auto& host : hosts) total += report_of(*host);
  return total;
}

void Hosts::commit_records(std::vector<routing::Change> changes) {
  std::unique_lock lock{mutex_};
  records_are_pending_ = true;
  store_->commit(storage::no_host, {{}, std::move(changes)});
  records_committed_.wait(lock, [this] { return !records_are_pending_ || failure_; });
  if (records_are_pending_) std::rethrow_exception(failure_);
}

void Hosts::on_committed(storage::HostId host, routing::CommitId id) {
  if (host == storage::no_host) {
    const std::lock_guard lock{mutex_};
    records_are_pending_ = false;
    records_committed_.notify_one();
  } else if (const auto runner = with_id(host)) {
    runner->committed(id);
  }
}

routing::UserQuotas Hosts::quotas_of(const std::string& user) {
  const std::lock_guard lock{mutex_};
  return quotas_[user];
}

void Hosts::forget_quotas_if_unused(const std::string& user) {
  const std::lock_guard lock{mutex_};
  // The user's connections are closing, but the queues stay, and count again for a namesake.
  if (quotas_[user].queues->used() == 0) quotas_.erase(user);
}

void Hosts::rebalance_memory() const {
  if (!message_memory_.is_exceeded()) return;
  for (const auto& host : all_open()) host->tell([](VirtualHost& /*one*/) {});
}

}  // namespace server
