#include "server/cluster/follower.hpp"

#include "server/cluster/json_forms.hpp"
#include "server/cluster/protocol/receiver.hpp"

namespace server::cluster {

using namespace std::chrono_literals;

Follower::Follower(storage::Replica& replica, const Credentials& credentials, Member self,
                   storage::Identity joining, std::function<void(Epoch)> on_change)
    : replica_(replica),
      credentials_(credentials),
      self_(std::move(self)),
      joining_(std::move(joining)),
      on_change_(std::move(on_change)) {
  worker_.start();
}

Follower::~Follower() {
  worker_.ask_to_stop();
  bell_.ring();
  worker_.stop();
}

Follower::State Follower::state() const {
  const std::lock_guard lock{mutex_};
  return state_;
}

void Follower::set_state(State state) {
  std::unique_lock lock{mutex_};
  if (state.refused_since && state_.refused_since) state.refused_since = state_.refused_since;
  const bool is_news = state.epoch != state_.epoch || state.failure;
  const Epoch epoch = state.epoch;
  state_ = std::move(state);
  lock.unlock();
  if (is_news) on_change_(epoch);
}

void Follower::attempt() {
  try {
    Link link{connect(), bell_};
    follow(link);
    set_state({});
  } catch (const Refused& refusal) {
    set_state({.trouble = refusal.what(), .refused_since = Clock::now()});
    worker_.rest(500ms);
  } catch (const storage::StorageError& failure) {
    set_state({.trouble = failure.what(), .failure = std::current_exception()});
    worker_.ask_to_stop();
  } catch (const std::runtime_error& failure) {
    set_state({.trouble = failure.what()});
    worker_.rest(50ms);
  }
}

Stream Follower::connect() {
  std::optional<Stream> stream;
  std::string trouble;
  dial(
      io_, credentials_, joining_.leader_host, joining_.leader_port,
      {{"purpose", "follow"}, {"cluster", joining_.cluster}, {"member", self_}},
      [&](Stream&& open) { stream.emplace(std::move(open)); },
      [&](const std::string& cause) { trouble = cause; });
  io_.restart();
  while (!io_.stopped() && !worker_.is_stopping()) io_.run_for(20ms);
  if (!stream) throw LinkError(trouble);
  return std::move(*stream);
}

void Follower::follow(Link& link) {
  // A leader beats five times a second, but not while it flushes its store for a checkpoint.
  constexpr auto longest_silence = 2s;
  constexpr auto longest_flush = 60s;
  Receiver receiver{replica_, joining_, [this] { return disk_free(); }};
  receiver.say_hello(link.out());
  for (Time heard_at = Clock::now(); !worker_.is_stopping();) {
    link.send();
    if (!link.wait(100ms)) {
      if (Clock::now() <
          heard_at + (receiver.awaits_checkpoint() ? longest_flush : longest_silence))
        continue;
      throw LinkError("it has gone silent");
    }
    const bool was_up = receiver.epoch() != 0;
    while (const auto message = link.next()) receiver.receive(*message, link.out());
    link.send();
    if (!was_up && receiver.epoch() != 0) set_state({receiver.epoch()});
    receiver.apply_committed();
    heard_at = Clock::now();
  }
}

std::uint64_t Follower::disk_free() {
  if (const Time now = Clock::now(); now >= next_look_at_disk_) {
    next_look_at_disk_ = now + 20ms;
    storage::Vault& vault = replica_.vault();
    disk_free_ = vault.ballast.review(storage::free_space_at(vault.directory.root()));
  }
  return disk_free_;
}

}  // namespace server::cluster
