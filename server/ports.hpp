#pragma once

#include <list>
#include <optional>

#include "server/management/broker.hpp"
#include "server/net/greeter.hpp"
#include "server/net/listening_socket.hpp"
#include "server/net/tls.hpp"

namespace server {

// The broker's ports. They are taken before the data directory is touched, and kept while the
// store is being reopened.
class Ports {
 public:
  enum class Service : std::uint8_t { amqp, management, metrics, cluster };

  struct Port {
    Port(Service what, Greeting how, std::string_view purpose, const std::string& address,
         std::uint16_t number)
        : service(what), greeting(std::move(how)), socket(purpose, address, number) {}

    Service service;
    Greeting greeting;
    ListeningSocket socket;
  };

  // Throws std::runtime_error if one cannot be taken.
  explicit Ports(const Settings& settings);

  const std::list<Port>& all() const { return ports_; }
  const std::vector<management::Listening>& listening() const { return listening_; }
  TlsContext* tls() { return tls_ ? &*tls_ : nullptr; }

  void reload_certificates();
  void turn_away() const;
  void close();

 private:
  std::optional<TlsContext> tls_;
  std::list<Port> ports_;
  std::vector<management::Listening> listening_;
};

}  // namespace server
