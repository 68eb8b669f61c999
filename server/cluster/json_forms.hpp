#pragma once

#include "server/cluster/protocol/charter.hpp"
#include "server/json.hpp"
#include "server/net/stream.hpp"
#include "server/ports.hpp"

namespace server::cluster {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, id, name, host, port)

// How a follower introduces a client that it forwards.
inline Json client_request(Ports::Service service, const Peer& peer, const std::string& via) {
  Json request{{"purpose", service == Ports::Service::amqp ? "amqp" : "http"},
               {"via", via},
               {"address", peer.address},
               {"port", peer.port},
               {"local_address", peer.local_address},
               {"local_port", peer.local_port},
               {"loopback", peer.is_loopback},
               {"certified_user", peer.certified_user}};
  if (const auto& tls = peer.tls)
    request["tls"] = {tls->protocol, tls->cipher, tls->subject, tls->issuer};
  return request;
}

inline Peer peer_in(const Json& request) {
  Peer peer{request.at("address"),        request.at("port"),     request.at("local_address"),
            request.at("local_port"),     request.at("loopback"), nullptr,
            request.at("certified_user"), request.at("via")};
  if (const auto tls = request.find("tls"); tls != request.end()) {
    peer.tls = std::make_shared<const routing::TlsFacts>(
        routing::TlsFacts{tls->at(0), tls->at(1), tls->at(2), tls->at(3)});
  }
  return peer;
}

}  // namespace server::cluster
