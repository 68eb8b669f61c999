#include "server/ports.hpp"

namespace server {

Ports::Ports(const Settings& settings) {
  const auto add = [&](Service service, management::Listening names, std::string_view purpose,
                       Settings::Port number, Greeting greeting) {
    if (!number) return;
    names.port =
        ports_.emplace_back(service, std::move(greeting), purpose, settings.bind_address, *number)
            .socket.port();
    listening_.push_back(names);
  };

  if (!settings.tls.certificate.empty()) tls_.emplace(settings.tls);
  const RequireCertificate require = settings.tls.require;
  add(Service::amqp, {"amqp", "amqp"}, "AMQP", settings.amqp_port, {settings.amqp_balancers});
  add(Service::management, {"http", "http"}, "HTTP", settings.http_port, {settings.http_balancers});
  if (tls_) {
    add(Service::amqp, {"amqp/ssl", "amqps"}, "AMQP over TLS", settings.amqps_port,
        {settings.amqp_balancers, &*tls_,
         require == RequireCertificate::none ? ClientCertificate::optional
                                             : ClientCertificate::required});
    // A browser would bother its user about a certificate that is merely welcome.
    add(Service::management, {"https", "https"}, "HTTPS", settings.https_port,
        {settings.http_balancers, &*tls_,
         require == RequireCertificate::all ? ClientCertificate::required
                                            : ClientCertificate::not_asked});
  }
  add(Service::metrics, {"http/prometheus", "metrics"}, "metrics", settings.metrics_port, {});
  if (const ClusterSettings& cluster = settings.cluster; cluster.is_on()) {
    add(Service::cluster, {"clustering", "cluster"}, "the cluster", cluster.port,
        {{}, cluster.uses_tls ? tls() : nullptr});
  }
}

void Ports::reload_certificates() {
  if (!tls_) {
    log::at(log::Level::info, "SIGHUP: TLS is off, so there are no certificates to reload");
    return;
  }
  try {
    tls_->reload();
    log::at(log::Level::info, "reloaded the certificates");
  } catch (const std::runtime_error& failure) {
    log::at(log::Level::error, "keeping the old certificates: {}", failure.what());
  }
}

void Ports::turn_away() const {
  for (const Port& port : ports_) port.socket.turn_away();
}

void Ports::close() {
  for (Port& port : ports_) port.socket.close();
}

}  // namespace server
