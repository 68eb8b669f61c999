#pragma once

#include <httplib.h>

#include <memory>
#include <string>

namespace server {

// Null if the client certificate or its key cannot be used. Each of the three paths may be empty.
inline std::unique_ptr<httplib::SSLClient> https_client(const std::string& host, std::uint16_t port,
                                                        const std::string& certificate,
                                                        const std::string& key,
                                                        const std::string& authorities) {
  auto client = std::make_unique<httplib::SSLClient>(host, port, certificate, key);
  if (!client->is_valid()) return nullptr;
  client->set_ca_cert_path(authorities);
  // The library's own check would accept a common name that the alternative names contradict.
  X509_VERIFY_PARAM* const wanted = SSL_CTX_get0_param(client->ssl_context());
  if (X509_VERIFY_PARAM_set1_ip_asc(wanted, host.c_str()) != 1) {
    X509_VERIFY_PARAM_set1_host(wanted, host.data(), host.size());
  }
  return client;
}

}  // namespace server
