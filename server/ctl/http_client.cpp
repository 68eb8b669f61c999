#include "server/ctl/http_client.hpp"

#include <httplib.h>

#include <csignal>

#include "server/net/https_client.hpp"

namespace ctl {
namespace {

using Clock = std::chrono::steady_clock;

std::unique_ptr<httplib::ClientImpl> client_for(const Endpoint& endpoint) {
  if (!endpoint.uses_tls)
    return std::make_unique<httplib::ClientImpl>(endpoint.host, endpoint.port);
  auto client = server::https_client(endpoint.host, endpoint.port, endpoint.certificate,
                                     endpoint.key, endpoint.authorities);
  if (!client) refuse("--tls-cert and --tls-key are not a PEM certificate and its key");
  return client;
}

std::string explain(httplib::Error error, const Endpoint& endpoint,
                    const httplib::ClientImpl& client) {
  using enum httplib::Error;
  switch (error) {
    case Connection: return "cannot connect; is the broker running, and is that its HTTP port?";
    case SSLLoadingCerts: refuse("--tls-ca holds no PEM certificate");
    case SSLConnection:
      return "the TLS handshake failed; is that an HTTPS port, and does it need --tls-cert?";
    case SSLServerVerification:
      return fmt::format(
          "its certificate is not trusted: {}; see --tls-ca",
          X509_verify_cert_error_string(
              static_cast<const httplib::SSLClient&>(client).get_openssl_verify_result()));
    case Read:
    case Write:
      return endpoint.uses_tls ? "no whole HTTP answer came; does it need a valid --tls-cert?"
                               : "no whole HTTP answer came; is that a plain HTTP port?";
    default: return httplib::to_string(error);
  }
}

}  // namespace

Reply send(const Endpoint& endpoint, Request request) {
  const auto client = client_for(endpoint);
  client->set_url_encode(false);
  client->set_tcp_nodelay(true);
  client->set_basic_auth(endpoint.user, endpoint.password);
  client->set_connection_timeout(endpoint.timeout);
  client->set_read_timeout(endpoint.timeout);
  client->set_write_timeout(endpoint.timeout);

  httplib::Request out;
  out.method = request.method;
  out.path = fmt::format("{}/api/{}", endpoint.prefix, request.route);
  out.body = std::move(request.body);
  if (!out.body.empty()) out.set_header("Content-Type", "application/json");
  if (!request.reason.empty()) out.set_header("X-Reason", request.reason);

  // Only meanwhile, so that a closed standard output still ends the program quietly.
  const auto on_closed_pipe = std::signal(SIGPIPE, SIG_IGN);
  const auto began = Clock::now();
  httplib::Result result = client->send(out);
  std::signal(SIGPIPE, on_closed_pipe);
  if (result) return {result->status, std::move(result->body)};

  // The library's timers round down to milliseconds.
  if (Clock::now() - began + std::chrono::milliseconds{2} >= endpoint.timeout) {
    throw std::runtime_error(
        fmt::format("{}: no whole answer in {:g} s{}", endpoint.url, endpoint.timeout.count(),
                    request.method == "GET" ? "" : "; the request may yet take effect"));
  }
  throw std::runtime_error(
      fmt::format("{}: {}", endpoint.url, explain(result.error(), endpoint, *client)));
}

}  // namespace ctl
