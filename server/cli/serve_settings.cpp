#include "server/cli/serve_settings.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>

#include "amqp/wire.hpp"
#include "server/cli/cluster_values.hpp"
#include "server/cli/setting_sources.hpp"
#include "server/cli/values.hpp"
#include "server/runtime/machine.hpp"
#include "storage/layout.hpp"

namespace server::cli {
namespace {

using routing::mib;
using Text = std::string_view;

// Each is in the order of its enumeration.
constexpr std::array<Text, 4> log_levels{"debug", "info", "warning", "error"};
constexpr std::array<Text, 2> log_formats{"text", "json"};
constexpr std::array<Text, 3> certificate_demands{"none", "amqp", "all"};
constexpr std::array<Text, 3> certificate_names{"dn", "cn", "san"};
constexpr std::array<Text, 2> cluster_sizes{"3", "5"};
constexpr std::array<Text, 2> truths{"false", "true"};

Settings::Port parse_port(Text text) {
  if (text == "off") return std::nullopt;
  return static_cast<std::uint16_t>(parse_number(text, 0, UINT16_MAX));
}

std::string parse_name(Text text) {
  if (text.size() > amqp::max_short_string || !amqp::is_utf8(text)) {
    throw std::invalid_argument("a name in UTF-8 of at most 255 bytes");
  }
  return std::string{text};
}

std::size_t parse_threads(Text text) {
  if (text != "auto") return parse_number(text, 1, 256);
  // The disk's threads and the clients' kernel work need cores too.
  return std::clamp(std::thread::hardware_concurrency() / 2, 1U, 4U);
}

std::size_t parse_disk_free_limit(Text text, const std::string& directory) {
  if (text != "auto") return parse_size(text, 0, 1024 * mib * mib);
  return std::min<std::uint64_t>(256 * mib, disk_capacity_at(directory) / 8);
}

std::size_t parse_memory_limit(Text text) {
  constexpr std::size_t least = 32 * mib;
  if (text != "auto") return parse_size(text, least, mib * mib);
  // The kernel charges socket buffers and the program's code to the same control group.
  return std::clamp<std::uint64_t>(available_memory() / 4 * 3, least, 2048 * mib);
}

// A body is whole in memory, and the largest must fit beside all else.
std::size_t parse_message_size(Text text, std::size_t memory_limit) {
  if (text == "auto") return std::min(128 * mib, memory_limit / 4);
  const std::size_t size = parse_size(text, 1, 512 * mib);
  if (size <= memory_limit / 4) return size;
  throw std::invalid_argument(
      fmt::format("at most a quarter of --memory-limit, which is {} MiB", memory_limit / mib));
}

constexpr auto serve_settings =
    std::to_array<Setting>(
        {
            {"data-dir", "DIR", "leveret-data", "Where queues and messages are kept",
             [](Settings& s, Text text) {
               if (text.empty()) throw std::invalid_argument("a path");
               s.data_directory = text;
             }},
            {"backup-dir", "DIR", "",
             "Where backups are made, if not in backups/ of the data directory",
             [](Settings& s, Text text) {
               s.backup_directory = text.empty()
                                        ? s.data_directory + "/" + storage::layout::default_backups
                                        : std::string{text};
             }},
            {"bind", "ADDR", "127.0.0.1", "The IP address to listen on",
             [](Settings& s, Text text) { s.bind_address = parse_address(text); }},
            {"amqp-port", "N", "5672", "The port for AMQP; 0 picks a free one, and off none",
             [](Settings& s, Text text) { s.amqp_port = parse_port(text); }},
            {"http-port", "N", "15672", "The port for the HTTP API and the console",
             [](Settings& s, Text text) { s.http_port = parse_port(text); }},
            {"metrics-port", "N", "off", "A port for Prometheus that asks for no login",
             [](Settings& s, Text text) { s.metrics_port = parse_port(text); }},
            {"tls-cert", "FILE", "",
             "The broker's certificate and its chain, in PEM; it turns TLS on",
             [](Settings& s, Text text) { s.tls.certificate = text; }},
            {"tls-key", "FILE", "", "That certificate's private key",
             [](Settings& s, Text text) { s.tls.key = text; }},
            {"tls-ca", "FILE", "", "The authorities whose client certificates are accepted",
             [](Settings& s, Text text) { s.tls.authorities = text; }},
            {"tls-require-cert", "WHERE", "none",
             "Which TLS ports demand a client certificate: none, amqp or all",
             [](Settings& s, Text text) {
               s.tls.require =
                   static_cast<RequireCertificate>(parse_choice(text, certificate_demands));
             }},
            {"tls-login-from", "NAME", "dn",
             "The user's name in a client certificate: dn, cn or san",
             [](Settings& s, Text text) {
               s.tls.login_from = static_cast<LoginFrom>(parse_choice(text, certificate_names));
             }},
            {"amqps-port", "N", "5671", "The port for AMQP over TLS",
             [](Settings& s, Text text) { s.amqps_port = parse_port(text); }},
            {"https-port", "N", "15671", "The port for HTTPS",
             [](Settings& s, Text text) { s.https_port = parse_port(text); }},
            {"amqp-proxy-from", "NETS", "",
             "Load balancers that send the PROXY protocol to the AMQP ports",
             [](Settings& s, Text text) { s.amqp_balancers = parse_networks(text); }},
            {"http-proxy-from", "NETS", "", "The same for the HTTP and HTTPS ports",
             [](Settings& s, Text text) { s.http_balancers = parse_networks(text); }},
            {"cluster-etcd", "URLS", "",
             "etcd's members, as http://HOST:PORT,...; it makes this node a cluster's",
             [](Settings& s, Text text) { s.cluster.etcd.endpoints = parse_etcd_urls(text); }},
            {"cluster-name", "NAME", "leveret",
             "The cluster's name, which tells those apart that share an etcd",
             [](Settings& s, Text text) { s.cluster.name = parse_plain_name(text); }},
            {"cluster-size", "N", "3", "The number of members: 3 or 5",
             [](Settings& s,
                Text text) { s.cluster.size = 3 + 2 * parse_choice(text, cluster_sizes); }},
            {"node-name", "NAME", "", "This node's name, if not leveret@HOST",
             [](Settings& s, Text text) {
               s.cluster.node_name = text.empty() ? "" : parse_plain_name(text);
             }},
            {"cluster-port", "N", "25672", "The port for the other members; 0 picks a free one",
             [](Settings& s, Text text) {
               s.cluster.port = static_cast<std::uint16_t>(parse_number(text, 0, UINT16_MAX));
             }},
            {"cluster-advertise", "HOST", "", "Where the others reach this node, if not at --bind",
             [](Settings& s, Text text) {
               s.cluster.advertised_host = text.empty() ? s.bind_address : parse_host(text);
             }},
            {"cluster-secret-file", "FILE", "", "Holds the secret that all members share",
             [](Settings& s, Text text) {
               s.cluster.secret = text.empty() ? "" : read_secret(text);
             }},
            {"cluster-tls", "", "false", "Use TLS between the members, with --tls-cert",
             [](Settings& s, Text text) { s.cluster.uses_tls = parse_choice(text, truths) == 1; }},
            {"cluster-etcd-ca", "FILE", "", "The authorities of an https etcd, if not the system's",
             [](Settings& s, Text text) { s.cluster.etcd.authorities = text; }},
            {"cluster-etcd-cert", "FILE", "", "A client certificate to show etcd",
             [](Settings& s, Text text) { s.cluster.etcd.certificate = text; }},
            {"cluster-etcd-key", "FILE", "", "That certificate's private key",
             [](Settings& s, Text text) { s.cluster.etcd.key = text; }},
            {"cluster-etcd-login-file", "FILE", "", "Holds USER:PASSWORD for etcd",
             [](Settings& s, Text text) {
               if (text.empty()) return;
               std::tie(s.cluster.etcd.user, s.cluster.etcd.password) = read_login(text);
             }},
            {"default-user", "NAME", "", "A new data directory's administrator, if not guest",
             [](Settings& s, Text text) { s.first_account.user = parse_name(text); },
             "RABBITMQ_DEFAULT_USER"},
            {"default-password", "TEXT", "", "That user's password, if not guest",
             [](Settings& s, Text text) { s.first_account.password = text; },
             "RABBITMQ_DEFAULT_PASS"},
            {"default-vhost", "NAME", "", "A new data directory's virtual host, if not /",
             [](Settings& s, Text text) { s.first_account.virtual_host = parse_name(text); },
             "RABBITMQ_DEFAULT_VHOST"},
            {"allow-remote-guest", "", "false", "Let guest log in from any address",
             [](Settings& s, Text text) {
               s.allows_remote_guest = parse_choice(text, truths) == 1;
             }},
            {"definitions", "FILE", "", "Definitions to import at each start",
             [](Settings& s, Text text) {
               s.definitions_file = text;
               s.cluster.has_definitions = !text.empty();
             }},
            {"disk-free-limit", "SIZE", "auto",
             "Free disk under which publishers wait; auto is 256MiB, or 1/8 of the disk",
             [](Settings& s, Text text) {
               s.disk_free_limit = parse_disk_free_limit(text, s.data_directory);
             }},
            {"threads", "N", "auto", "Event loops; auto is half the cores, from 1 to 4",
             [](Settings& s, Text text) { s.threads = parse_threads(text); }},
            {"memory-limit", "SIZE", "auto",
             "The most memory to use; auto is 2GiB, or 3/4 of what there is",
             [](Settings& s, Text text) { s.memory_limit = parse_memory_limit(text); }},
            {"max-message-size", "SIZE", "auto",
             "The largest body; auto is 128MiB, or 1/4 of --memory-limit",
             [](Settings& s, Text text) {
               s.max_message_size = parse_message_size(text, s.memory_limit);
             }},
            {"consumer-timeout", "MS", "1800000", "How long a delivery may stay unacknowledged",
             [](Settings& s, Text text) {
               using std::chrono::milliseconds;
               s.consumer_timeout = milliseconds{parse_number(
                   text, 1, duration_cast<milliseconds>(routing::longest_ttl).count())};
             }},
            {"log-level", "LEVEL", "info", "debug, info, warning or error",
             [](Settings& s, Text text) {
               s.log_level = static_cast<log::Level>(parse_choice(text, log_levels));
             }},
            {"log-format", storage::layout::format, "text", "text or json",
             [](Settings& s, Text text) {
               s.log_format = static_cast<log::Format>(parse_choice(text, log_formats));
             }},
        });

// A setting that would have no effect is a mistake.
void check_together(const Settings& result, const GivenSettings& given) {
  const auto require = [&](bool is_set, Text name, bool is_met, Text needed) {
    if (!is_set || is_met || !given.contains(name)) return;
    throw std::invalid_argument(
        fmt::format("{} needs {}", given.find(name)->second.source, needed));
  };
  const TlsSettings& tls = result.tls;
  const bool has_tls = !tls.certificate.empty();
  const bool has_authorities = !tls.authorities.empty();
  require(has_tls, "tls-cert", !tls.key.empty(), "--tls-key");
  require(has_tls, "tls-cert", result.amqps_port || result.https_port || result.cluster.uses_tls,
          "--amqps-port or --https-port to be on");
  require(!tls.key.empty(), "tls-key", has_tls, "--tls-cert");
  require(has_authorities, "tls-ca", has_tls, "--tls-cert");
  require(result.amqps_port.has_value(), "amqps-port", has_tls, "--tls-cert");
  require(result.https_port.has_value(), "https-port", has_tls, "--tls-cert");
  require(tls.require != RequireCertificate::none, "tls-require-cert", has_authorities, "--tls-ca");
  require(true, "tls-login-from", has_authorities, "--tls-ca");

  const ClusterSettings& cluster = result.cluster;
  const EtcdSettings& etcd = cluster.etcd;
  for (const auto& [name, value] : given) {
    require(name.starts_with("cluster-") && name != "cluster-etcd" && !value.text.empty(), name,
            cluster.is_on(), "--cluster-etcd");
  }
  require(cluster.is_on(), "cluster-etcd", !cluster.secret.empty(), "--cluster-secret-file");
  require(cluster.is_on(), "cluster-etcd",
          cluster.advertised_host != "0.0.0.0" && cluster.advertised_host != "::",
          "--cluster-advertise, since --bind is every address");
  require(cluster.uses_tls, "cluster-tls", has_tls, "--tls-cert");
  const bool has_https = std::ranges::any_of(etcd.endpoints, &EtcdSettings::Endpoint::uses_tls);
  require(!etcd.authorities.empty(), "cluster-etcd-ca", has_https,
          "an https URL in --cluster-etcd");
  require(!etcd.certificate.empty(), "cluster-etcd-cert", has_https && !etcd.key.empty(),
          "--cluster-etcd-key, and an https URL in --cluster-etcd");
  require(!etcd.key.empty(), "cluster-etcd-key", !etcd.certificate.empty(), "--cluster-etcd-cert");
}

}  // namespace

std::optional<Settings> read_serve_settings(int argc, const char* const* argv) {
  const auto given = gather_settings(serve_settings, argc, argv);
  if (!given) return std::nullopt;

  Settings result;
  for (const Setting& setting : serve_settings) {
    const auto found = given->find(setting.name);
    const Given value =
        found == given->end() ? Given{std::string{setting.standard}} : found->second;
    try {
      setting.apply(result, value.text);
    } catch (const std::invalid_argument& expected) {
      // Such a URL may hold a password.
      const bool is_private = setting.name == "cluster-etcd" && value.text.find('@') != Text::npos;
      throw std::invalid_argument(fmt::format("{}: expected {}, got '{}'", value.source,
                                              expected.what(), is_private ? "..." : value.text));
    }
  }
  check_together(result, *given);
  return result;
}

}  // namespace server::cli
