#pragma once

#include <memory>

#include "server/json.hpp"
#include "server/settings.hpp"

namespace server::cluster {

// A request has had no answer, or an error. It may yet take effect.
struct EtcdError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// etcd will not have us, and trying again is of no use.
struct EtcdRefusal : EtcdError {
  using EtcdError::EtcdError;
};

// A client of etcd's JSON gateway, for one thread. It keeps to one of the members until that fails.
// It uses no proxy and follows no redirect, so the login goes to no other host.
class Etcd {
 public:
  // Throws std::runtime_error if a certificate cannot be used.
  explicit Etcd(const EtcdSettings& settings);
  Etcd(const Etcd&) = delete;
  Etcd& operator=(const Etcd&) = delete;
  ~Etcd();

  // `route` is what follows /v3/. Asks one member, once.
  Json call(std::string_view route, const Json& request);
  std::size_t member_count() const { return connections_.size(); }

 private:
  struct Connection;

  Json post(Connection& connection, std::string_view route, const Json& request);

  const EtcdSettings& settings_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::size_t current_ = 0;
};

// The gateway writes 64-bit numbers as strings, and leaves out those that are 0.
std::int64_t number_in(const Json& object, const char* key);

}  // namespace server::cluster
