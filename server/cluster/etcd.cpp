#include "server/cluster/etcd.hpp"

#include <httplib.h>

#include "server/address.hpp"
#include "server/net/https_client.hpp"
#include "server/text.hpp"

namespace server::cluster {
namespace {

using namespace std::chrono_literals;

// So that a lease outlasts a member of etcd that has stopped answering.
constexpr auto time_to_connect = 400ms;
constexpr auto time_to_answer = 900ms;

// gRPC's codes.
constexpr int invalid_argument = 3;
constexpr int permission_denied = 7;

std::unique_ptr<httplib::ClientImpl> client_for(const EtcdSettings& settings,
                                                const EtcdSettings::Endpoint& endpoint) {
  if (!endpoint.uses_tls)
    return std::make_unique<httplib::ClientImpl>(endpoint.host, endpoint.port);
  auto client = https_client(endpoint.host, endpoint.port, settings.certificate, settings.key,
                             settings.authorities);
  if (client) return client;
  throw std::runtime_error(
      "--cluster-etcd-cert and --cluster-etcd-key are not a PEM certificate and its key");
}

}  // namespace

struct Etcd::Connection {
  std::string address;
  std::unique_ptr<httplib::ClientImpl> client;
  std::string token;
};

std::int64_t number_in(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) return 0;
  return found->is_string() ? to_number<std::int64_t>(found->get<std::string>()).value_or(0)
                            : found->get<std::int64_t>();
}

Etcd::Etcd(const EtcdSettings& settings) : settings_(settings) {
  for (const EtcdSettings::Endpoint& endpoint : settings.endpoints) {
    auto client = client_for(settings, endpoint);
    client->set_keep_alive(true);
    client->set_tcp_nodelay(true);
    client->set_connection_timeout(time_to_connect);
    client->set_read_timeout(time_to_answer);
    client->set_write_timeout(time_to_answer);
    connections_.emplace_back(
        new Connection{with_port(endpoint.host, endpoint.port), std::move(client)});
  }
}

Etcd::~Etcd() = default;

Json Etcd::call(std::string_view route, const Json& request) {
  Connection& connection = *connections_[current_];
  try {
    if (!settings_.user.empty() && connection.token.empty()) {
      const Json login{{"name", settings_.user}, {"password", settings_.password}};
      connection.token = post(connection, "auth/authenticate", login).value("token", "");
    }
    return post(connection, route, request);
  } catch (const EtcdError&) {
    // A token expires, and a member that restarts forgets it.
    connection.token.clear();
    current_ = (current_ + 1) % connections_.size();
    throw;
  }
}

Json Etcd::post(Connection& connection, std::string_view route, const Json& request) {
  httplib::Headers headers;
  if (!connection.token.empty()) headers.emplace("Authorization", connection.token);
  const httplib::Result result = connection.client->Post(fmt::format("/v3/{}", route), headers,
                                                         request.dump(), "application/json");
  const auto failure = [&](std::string_view cause) {
    return fmt::format("etcd at {}: {:.200}", connection.address, cause);
  };
  if (!result) {
    using enum httplib::Error;
    const httplib::Error error = result.error();
    if (error == SSLLoadingCerts) throw EtcdRefusal("--cluster-etcd-ca holds no PEM certificate");
    if (error == SSLServerVerification) {
      throw EtcdRefusal(failure("its certificate is not trusted; see --cluster-etcd-ca"));
    }
    throw EtcdError(failure(error == Read || error == Write ? "no answer" : "cannot connect"));
  }

  Json answer = Json::parse(result->body, nullptr, /*allow_exceptions=*/false);
  if (!answer.is_object())
    throw EtcdError(failure(fmt::format("HTTP {}: {}", result->status, result->body)));
  if (result->status == 200 && !answer.contains("error")) return answer;
  // The answer to a streaming call has its error one level down.
  const Json& error = answer.contains("message") ? answer : answer["error"];
  const std::string message = error.is_object() ? error.value("message", "") : error.dump();
  const int code = error.is_object() ? error.value("code", 0) : 0;
  const bool is_about_login = message.find("authentication") != std::string::npos ||
                              message.find("user name") != std::string::npos;
  if (code == permission_denied || (code == invalid_argument && is_about_login) ||
      message.ends_with("authentication is not enabled")) {
    throw EtcdRefusal(failure(message + "; see --cluster-etcd-login-file"));
  }
  throw EtcdError(failure(message));
}

}  // namespace server::cluster
