#pragma once

#include <functional>
#include <string>
#include <vector>

#include "routing/virtual_host.hpp"
#include "tests/fuzz/memory_store.hpp"

namespace tests::fuzz {

// A real virtual host, started from a store in memory, in which "guest" may do anything.
class Host {
 public:
  static constexpr routing::Now start{routing::SteadyTime{std::chrono::hours{1}},
                                      routing::WallTime{std::chrono::hours{500'000}}};

  // Throws std::runtime_error if the store is damaged.
  explicit Host(MemoryStore& store, routing::Settings settings = {});

  routing::VirtualHost* operator->() { return &host_; }
  void handle(routing::Input&& input) { host_.handle(std::move(input), now_); }
  // For a target that needs one client and no bytes: connects it and opens its channel 1.
  void open_channel();
  void send(std::vector<routing::Command> commands);
  void pass(routing::Duration time);
  // Takes turns until the host has nothing more to do at this time, or has had `most` of them.
  // Returns whether it has come to rest.
  bool settle(int most = 100);
  // As on SIGTERM.
  void stop();

  std::function<void(routing::Output&&)> on_output = [](routing::Output&& /*output*/) {};
  bool disk_is_stalled = false;
  std::vector<std::string> warnings;

 private:
  MemoryStore& store_;
  routing::Now now_ = start;
  routing::VirtualHost host_;
  routing::CommitId unreported_{};
};

}  // namespace tests::fuzz
