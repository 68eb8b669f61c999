#pragma once

#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "server/net/peer.hpp"
#include "server/settings.hpp"

namespace server {

struct FreeTlsSession {
  void operator()(SSL* session) const;
};
using TlsSession = std::unique_ptr<SSL, FreeTlsSession>;

enum class ClientCertificate : std::uint8_t { not_asked, optional, required };

// The broker's certificate, and whose it trusts. Any thread may call it.
class TlsContext {
 public:
  // Throws std::runtime_error, as reload() does.
  explicit TlsContext(TlsSettings settings);

  // Reads the files again, for new connections. If it throws, the old ones stay in use.
  void reload();
  // Of the first certificate in the chain to run out.
  std::chrono::system_clock::time_point expires_at() const;

  // Throws std::runtime_error if OpenSSL is out of memory.
  TlsSession open_session(int socket, ClientCertificate wanted) const;
  // As the client, to another member. Its certificate is not checked: the cluster's secret is.
  TlsSession open_peer_session(int socket) const;
  // Requires: the handshake is done.
  void describe(const SSL& session, Peer& peer) const;

 private:
  std::shared_ptr<SSL_CTX> current() const;

  TlsSettings settings_;
  mutable std::mutex mutex_;
  std::shared_ptr<SSL_CTX> context_;
};

// Why this thread's last OpenSSL call failed. It clears the record.
std::string take_tls_failure();

}  // namespace server
