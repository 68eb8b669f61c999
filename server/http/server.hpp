#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "server/http/message.hpp"
#include "server/net/greeter.hpp"

namespace server {
class ListeningSocket;
}

namespace server::http {

struct Commons;

// Serves HTTP on any number of ports, on threads of its own.
class Server {
 public:
  Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  void listen(const ListeningSocket& socket, Greeting greeting, Planner planner);
  void start();
  // Takes a connection that another has greeted. Any thread may call it; `planner` must outlast it.
  void adopt(const Planner& planner, Stream&& stream, Peer&& peer);
  // Waits for the work under way, which needs the hosts' loops to be running.
  void stop();

 private:
  struct Port;

  void admit(const Planner& planner, Stream&& stream, Peer&& peer);

  std::unique_ptr<Commons> commons_;
  std::vector<std::unique_ptr<Port>> ports_;
  std::thread thread_;
};

}  // namespace server::http
