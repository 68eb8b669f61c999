#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>

#include "server/settings.hpp"
#include "storage/types.hpp"

namespace server {

class Ports;
namespace cluster {
class Tenure;
}

storage::Settings storage_settings(const Settings& settings);

// All the parts of a running broker, from the opening of its store to the closing. After a failure
// of the store it is good for nothing, and a new one takes over the ports.
class Node {
 public:
  // `on_failure` is called on a thread of the store. Throws StorageError. In a cluster, the store
  // and the clients come from `tenure`.
  Node(const Settings& settings, Ports& ports, std::function<void()> on_failure,
       cluster::Tenure* tenure = nullptr);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  // Each throws if it cannot, or if the store fails meanwhile.
  void recover();
  // Makes a new store's first account, and imports the definitions file.
  void bootstrap();

  void serve();
  // Does the periodic work, and returns how soon it should be called again.
  std::chrono::milliseconds tick();
  // Null while the store works.
  std::exception_ptr failure() const;
  // Sends all clients away; and, unless the store has failed, commits all. `on_committed` comes
  // before the wait for their answers.
  void stop(const std::function<void()>& on_committed = [] {});

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace server
