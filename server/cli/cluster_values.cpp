#include "server/cli/cluster_values.hpp"

#include <algorithm>
#include <stdexcept>

#include "amqp/wire.hpp"
#include "server/cli/files.hpp"
#include "server/text.hpp"

namespace server::cli {
namespace {

bool is_made_of(std::string_view text, std::size_t longest, std::string_view marks) {
  return !text.empty() && text.size() <= longest && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           marks.find(c) != std::string_view::npos;
  });
}

std::string trimmed_file(std::string_view path) {
  constexpr std::string_view space = " \t\r\n";
  std::string text;
  try {
    text = read_file("file", std::string{path}, 4 * routing::kib);
  } catch (const std::invalid_argument& failure) {
    throw std::invalid_argument(fmt::format("a readable file of up to 4 KiB ({})", failure.what()));
  }
  text.erase(text.find_last_not_of(space) + 1);
  return text.erase(0, text.find_first_not_of(space));
}

EtcdSettings::Endpoint parse_etcd_url(std::string_view url) {
  EtcdSettings::Endpoint endpoint{url.starts_with("https://")};
  const bool has_scheme = endpoint.uses_tls || url.starts_with("http://");
  if (has_scheme) url.remove_prefix(url.find("//") + 2);
  if (url.ends_with('/')) url.remove_suffix(1);
  const std::size_t colon = url.ends_with(']') ? std::string_view::npos : url.rfind(':');
  const auto port = colon == std::string_view::npos
                        ? std::optional<std::uint16_t>{2379}
                        : to_number<std::uint16_t>(url.substr(colon + 1));
  if (!has_scheme || port.value_or(0) == 0 || !is_made_of(url, 300, ".-_:[]")) {
    throw std::invalid_argument(
        "URLs like http://HOST:2379, with commas between, and no path or login");
  }
  endpoint.host = parse_host(url.substr(0, colon));
  endpoint.port = port.value_or(0);
  return endpoint;
}

}  // namespace

std::vector<EtcdSettings::Endpoint> parse_etcd_urls(std::string_view text) {
  std::vector<EtcdSettings::Endpoint> endpoints;
  for (const std::string_view url : list_items(text)) endpoints.push_back(parse_etcd_url(url));
  return endpoints;
}

std::string parse_plain_name(std::string_view text) {
  if (is_made_of(text, 100, ".-_@")) return std::string{text};
  throw std::invalid_argument("up to 100 letters, digits, '.', '-', '_' or '@'");
}

std::string parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (is_made_of(text, 253, ".-_:") && std::ranges::count(text, ':') != 1) return std::string{text};
  throw std::invalid_argument("a host's name or IP address, without a port");
}

std::string read_secret(std::string_view path) {
  std::string secret = trimmed_file(path);
  if (secret.size() >= 8) return secret;
  throw std::invalid_argument("a file with a secret of 8 bytes or more");
}

std::pair<std::string, std::string> read_login(std::string_view path) {
  const std::string login = trimmed_file(path);
  const std::size_t colon = login.find(':');
  if (colon == 0 || colon == std::string::npos || !amqp::is_utf8(login)) {
    throw std::invalid_argument("a file that holds USER:PASSWORD");
  }
  return {login.substr(0, colon), login.substr(colon + 1)};
}

}  // namespace server::cli
