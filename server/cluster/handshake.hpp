#pragma once

#include <functional>

#include "server/json.hpp"
#include "server/net/stream.hpp"

// How one member opens a connection to another. Each side proves that it knows the secret without
// sending it, and under TLS the proof holds for that one session only. All is asynchronous, on the
// stream's own loop, and each handler is called once.
namespace server::cluster {

struct Credentials {
  std::string secret;
  const TlsContext* tls = nullptr;
};

// What members compare in etcd, from which the secret is slow to guess.
std::string secret_check_of(const ClusterSettings& settings);

using OnOpen = std::function<void(Stream&&)>;
using OnFailure = std::function<void(const std::string&)>;

// `request` says what the connection is for.
void dial(asio::io_context& io, const Credentials& credentials, const std::string& host,
          std::uint16_t port, Json request, OnOpen on_open, OnFailure on_failure);

struct Verdict {
  std::string refusal;
  OnOpen on_open;  // Empty for a refusal.
};
// `judge` may throw Json::exception.
void answer(asio::io_context& io, Stream&& stream, const Credentials& credentials,
            std::function<Verdict(const Json&)> judge, OnFailure on_failure);

}  // namespace server::cluster
