#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/engine.hpp"
#include "storage/keys.hpp"

namespace tests {

inline constexpr storage::HostId host_id{1};
inline constexpr routing::QueueId queue_id{1};
// The least that a stored message has: the flags of its properties.
inline constexpr amqp::Envelope bare_envelope{.properties{"\0\0", 2}};

// A data directory that goes when the test ends, and the engine on it. Syncs are noted rather than
// done, which keeps tests quick and lets them see what a power cut would lose.
class Disk {
 public:
  struct Syncs {
    std::atomic<std::size_t> of_log{0};
    std::atomic<std::size_t> unsynced_log_bytes{0};
    std::atomic<bool> fail{false};
  };

  // `adjust` may change the settings, such as the file system.
  using Adjust = std::function<void(storage::Settings&)>;
  explicit Disk(const Adjust& adjust = {});
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk();

  // Has the engine use the file system just as the broker does, from its next opening on.
  void use_real_syncs() { settings_.file_system.reset(); }
  // Opens it if it is closed.
  storage::Engine& engine();
  void close() { engine_.reset(); }

  void commit(std::vector<routing::Change> changes);
  void sweep_all();
  // Closes the engine, and counts the durable keys that hold messages or serve them.
  std::map<storage::Tag, std::size_t> message_keys();
  const storage::Settings& settings() const { return settings_; }
  std::filesystem::path store_path() const { return settings_.directory / "store"; }

  Syncs syncs;
  std::vector<std::string> warnings;

 private:
  storage::Settings settings_;
  std::unique_ptr<storage::Engine> engine_;
};

}  // namespace tests
