#pragma once

#include <list>
#include <thread>

#include "server/cluster/handshake.hpp"
#include "server/cluster/pipe.hpp"
#include "server/cluster/protocol/charter.hpp"
#include "server/cluster/tenure.hpp"
#include "server/http/message.hpp"
#include "server/net/listener.hpp"

namespace server::cluster {

// Serves all of a member's ports, whatever its role, on a thread of its own. A client goes to this
// node if it serves, else through a pipe to the leader, else is told why not. Any thread may call
// it.
class Reception {
 public:
  // Each is called on the reception's thread.
  struct Desk {
    // For a member that wants to follow. May throw Json::exception.
    std::function<Verdict(const Json&)> judge_follower;
    std::function<std::string()> obstacle;  // Why this node does not serve.
    std::function<Status()> status;
  };
  struct Destination {
    std::string host;
    std::uint16_t port = 0;
    Epoch epoch = 0;
  };

  Reception(const Ports& ports, const Credentials& credentials, Member self, Desk desk);
  Reception(const Reception&) = delete;
  Reception& operator=(const Reception&) = delete;
  ~Reception() { stop(); }

  void start();
  void stop();
  // Empty while this node does not serve. The old one is not called after this.
  void serve_with(Adopt adopt);
  // Empty while there is no link to a leader.
  void forward_to(std::optional<Destination> leader);

 private:
  struct Visitor;
  using VisitorRef = std::shared_ptr<Visitor>;

  void admit(Ports::Service service, Stream&& stream, Peer&& peer);
  Verdict judge(const Json& request);
  bool is_serving();
  bool adopt(Ports::Service service, Stream& stream, Peer& peer);
  void direct(const VisitorRef& visitor);
  void read_request(const VisitorRef& visitor);
  void forward(const VisitorRef& visitor, const Destination& leader);
  void retry(const VisitorRef& visitor, const std::string& trouble);
  void answer_here(Visitor& visitor, http::Response response);
  void cut_stale_pipes();

  const Credentials& credentials_;
  const Member self_;
  Desk desk_;
  std::mutex adopt_mutex_;
  Adopt adopt_;

  routing::List<Pipe, &Pipe::link> pipes_;
  std::vector<char> scratch_;
  asio::io_context io_;
  std::list<Listener> listeners_;
  std::vector<Ports::Service> services_;  // Of those.
  std::optional<Destination> leader_;
  std::atomic<Time> leaderless_since_ = Clock::now();
  Time quiet_until_;
  asio::steady_timer cut_timer_{io_};
  std::thread thread_;
};

}  // namespace server::cluster
