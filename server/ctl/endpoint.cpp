#include "server/ctl/endpoint.hpp"

#include <algorithm>
#include <cstdlib>

#include "server/cli/files.hpp"
#include "server/cli/url.hpp"
#include "server/text.hpp"

namespace ctl {
namespace {

using Text = std::string_view;
using Given = std::optional<std::string>;
using Login = server::cli::UrlLogin;

Given variable(const char* name) {
  const char* const text = std::getenv(name);
  return text == nullptr || *text == '\0' ? std::nullopt : Given{text};
}

Given first_of(std::initializer_list<Given> sources) {
  const auto* const found = std::ranges::find_if(sources, &Given::has_value);
  return found == sources.end() ? std::nullopt : *found;
}

// No message quotes `text`, any part of which may be a misplaced password.
Login parse_url(Text text, Endpoint& endpoint) {
  endpoint.uses_tls = text.starts_with("https://");
  const Text scheme = endpoint.uses_tls ? "https://" : "http://";
  if (!text.starts_with(scheme)) refuse("the URL must start with http:// or https://");
  text.remove_prefix(scheme.size());
  Login login = server::cli::take_url_login(text);
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c == '?' || c == '#'; })) {
    refuse("the URL takes no space, ?query or #fragment");
  }
  while (text.ends_with('/')) text.remove_suffix(1);
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto [host, port] = server::cli::parse_url_address(text.substr(0, slash));
  endpoint.host = host;
  endpoint.port = port.value_or(endpoint.uses_tls ? 443 : 80);
  endpoint.prefix = text.substr(slash);
  endpoint.url = fmt::format("{}{}", scheme, text);
  return login;
}

void read_login(const Arguments& arguments, const Login& in_url, bool is_needed,
                Endpoint& endpoint) {
  const Login in_flag = arguments.has("--url") ? in_url : Login{};
  endpoint.user =
      first_of({arguments.find("--user"), in_flag.user, variable("LEVERET_USER"), in_url.user})
          .value_or("guest");
  if (endpoint.user.find(':') != Text::npos) refuse("HTTP cannot log in a user with : in the name");
  const Given password = first_of({arguments.find("--password"), in_flag.password,
                                   variable("LEVERET_PASSWORD"), in_url.password});
  if (is_needed && !password && endpoint.user != "guest") {
    refuse("user '{}' needs --password or LEVERET_PASSWORD", endpoint.user);
  }
  endpoint.password = password.value_or("guest");
}

std::string tls_file(const Arguments& arguments, Text flag, const Endpoint& endpoint) {
  constexpr std::size_t largest = std::size_t{16} << 20U;
  if (!arguments.has(flag)) return {};
  if (!endpoint.uses_tls) refuse("{} has no effect without an https:// URL", flag);
  server::cli::read_file(flag, arguments[flag], largest);  // OpenSSL would not say what is wrong.
  return arguments[flag];
}

}  // namespace

Endpoint Endpoint::of(const Arguments& arguments, bool needs_login) {
  Endpoint endpoint;
  const std::string url = first_of({arguments.find("--url"), variable("LEVERET_URL")})
                              .value_or("http://127.0.0.1:15672");
  read_login(arguments, parse_url(server::trim(url), endpoint), needs_login, endpoint);

  endpoint.authorities = tls_file(arguments, "--tls-ca", endpoint);
  endpoint.certificate = tls_file(arguments, "--tls-cert", endpoint);
  endpoint.key = tls_file(arguments, "--tls-key", endpoint);
  if (endpoint.key.empty()) endpoint.key = endpoint.certificate;
  if (endpoint.certificate.empty() && !endpoint.key.empty()) refuse("--tls-key needs --tls-cert");

  if (const Given text = arguments.find("--timeout")) {
    const double seconds = server::to_number<double>(*text).value_or(0);
    const bool is_in_range = seconds >= 0.1 && seconds <= 86400;
    if (!is_in_range) refuse("--timeout: expected seconds from 0.1 to 86400");
    endpoint.timeout = std::chrono::duration<double>{seconds};
  }
  return endpoint;
}

}  // namespace ctl
