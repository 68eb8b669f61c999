#include "tests/fuzz/host.hpp"

#include "tests/unit/requests.hpp"

namespace tests::fuzz {
namespace {

routing::Page page_for(const routing::Read& read, const MemoryStore& store) {
  try {
    return store.read(read);
  } catch (const storage::DamageError& damage) {
    return {.read = read, .failure = damage.what()};
  }
}

}  // namespace

Host::Host(MemoryStore& store, routing::Settings settings)
    : store_(store), host_(std::move(settings), store.recover(), now_) {
  host_.update_grants({{"guest", routing::Grant::everything()}});
}

void Host::open_channel() {
  handle({routing::ConnectionId{1}, routing::ClientInfo{.channel_max = 1, .user = "guest"}});
  send({{1, request(amqp::ChannelOpen{})}});
}

void Host::send(std::vector<routing::Command> commands) {
  handle({.connection = routing::ConnectionId{1}, .commands = std::move(commands)});
}

void Host::pass(routing::Duration time) {
  now_.steady += time;
  now_.wall += time;
  host_.set_time(now_);
}

bool Host::settle(int most) {
  for (int turn = 0; turn < most; ++turn) {
    routing::Effects effects;
    bool is_stirred = host_.finish_turn(now_, effects) == routing::Duration{};
    if (effects.changes) {
      for (const routing::Change& change : effects.changes->list) store_.apply(change);
      unreported_ = effects.changes->id;
    }
    if (!disk_is_stalled && unreported_ != routing::CommitId{}) {
      host_.committed(std::exchange(unreported_, {}), now_);
      is_stirred = true;
    }
    for (const routing::Read& read : effects.reads) host_.loaded(page_for(read, store_), now_);
    for (routing::Output& output : effects.outputs) on_output(std::move(output));
    warnings.insert(warnings.end(), effects.warnings.begin(), effects.warnings.end());
    if (!is_stirred && effects.reads.empty() && effects.outputs.empty()) return true;
  }
  return false;
}

void Host::stop() {
  disk_is_stalled = false;
  host_.stop(amqp::shutdown_error(), now_);
  settle();
  expect(host_.has_stopped(), "the host does not stop");
}

}  // namespace tests::fuzz
