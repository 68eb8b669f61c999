#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "routing/types.hpp"
#include "server/log.hpp"
#include "server/net/network.hpp"

namespace server {

// Which name in a client certificate is the user's.
enum class LoginFrom : std::uint8_t { distinguished_name, common_name, alternative_name };
enum class RequireCertificate : std::uint8_t { none, amqp, all };

struct TlsSettings {
  std::string certificate;  // Each is a path. Without this one there is no TLS.
  std::string key;
  std::string authorities;
  RequireCertificate require = RequireCertificate::none;
  LoginFrom login_from = LoginFrom::distinguished_name;
};

// What a new data directory starts with. Each is empty unless it was given.
struct FirstAccount {
  std::string user;
  std::string password;
  std::string virtual_host;
};

struct EtcdSettings {
  struct Endpoint {
    bool uses_tls = false;
    std::string host;
    std::uint16_t port = 0;
  };

  std::vector<Endpoint> endpoints;
  std::string authorities;  // These three are paths.
  std::string certificate;
  std::string key;
  std::string user;  // Empty without a login.
  std::string password;
};

struct ClusterSettings {
  bool is_on() const { return !etcd.endpoints.empty(); }

  EtcdSettings etcd;
  std::string name;
  std::size_t size = 0;
  std::string node_name;
  std::uint16_t port = 0;
  std::string advertised_host;
  std::string secret;
  bool uses_tls = false;
  bool has_definitions = false;
};

// What `leveret serve` was asked for. cli/serve_settings.cpp has the defaults.
struct Settings {
  using Port = std::optional<std::uint16_t>;  // Empty if that listener is off.

  std::string data_directory;
  std::string backup_directory;
  std::string bind_address;
  Port amqp_port;
  Port http_port;
  Port amqps_port;
  Port https_port;
  Port metrics_port;
  TlsSettings tls;
  std::vector<Network> amqp_balancers;
  std::vector<Network> http_balancers;

  ClusterSettings cluster;

  FirstAccount first_account;
  bool allows_remote_guest = false;
  std::string definitions_file;

  std::size_t threads = 0;
  std::size_t memory_limit = 0;
  std::size_t disk_free_limit = 0;
  std::size_t max_message_size = 0;
  routing::Duration consumer_timeout{};
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
};

}  // namespace server
