#include "server/bench/url.hpp"

#include "amqp/wire.hpp"
#include "server/bench/failure.hpp"
#include "server/cli/url.hpp"

namespace bench {
namespace {

constexpr auto npos = std::string_view::npos;

// `text` is what follows the scheme.
Url parse_after_scheme(std::string_view text) {
  using server::cli::decode_url_part;
  Url url;
  const auto [user, password] = server::cli::take_url_login(text);
  url.user = user.value_or(url.user);
  url.password = password.value_or(url.password);
  if (text.find_first_of("?#") != npos) fail("--url takes no ?query or #fragment");
  const std::size_t slash = text.find('/');
  const auto [host, port] = server::cli::parse_url_address(text.substr(0, slash));
  url.host = decode_url_part(host);
  url.port = port.value_or(url.port);
  if (slash != npos && slash + 1 < text.size()) {
    url.virtual_host = decode_url_part(text.substr(slash + 1));
  }
  if (url.virtual_host.size() > amqp::max_short_string) fail("--url has too long a virtual host");
  return url;
}

}  // namespace

Url Url::parse(std::string_view text) {
  constexpr std::string_view scheme = "amqp://";
  if (text.starts_with("amqps://")) fail("--url must start with amqp://: TLS is not supported");
  if (!text.starts_with(scheme)) fail("--url must start with amqp://");
  try {
    return parse_after_scheme(text.substr(scheme.size()));
  } catch (const std::invalid_argument& mistake) {
    fail("{}", mistake.what());
  }
}

std::string Url::address() const {
  return host.find(':') == npos ? fmt::format("{}:{}", host, port)
                                : fmt::format("[{}]:{}", host, port);
}

std::string without_login(std::string text) {
  const std::size_t scheme_end = text.find("://");
  const std::size_t at = text.rfind('@');
  if (scheme_end != npos && at != npos && scheme_end < at) {
    return text.substr(0, scheme_end) + "://..." + text.substr(at);
  }
  return text;
}

}  // namespace bench
