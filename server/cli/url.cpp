#include "server/cli/url.hpp"

#include <algorithm>
#include <stdexcept>

#include "server/text.hpp"

namespace server::cli {

UrlLogin take_url_login(std::string_view& rest) {
  const std::size_t at = rest.rfind('@');
  if (at == std::string_view::npos) return {};
  const std::string_view text = rest.substr(0, at);
  rest.remove_prefix(at + 1);
  if (text.find('/') != std::string_view::npos) {
    throw std::invalid_argument("the URL has a / before an @; write %2F and %40");
  }
  const std::size_t colon = text.find(':');
  UrlLogin login{decode_url_part(text.substr(0, colon))};
  if (colon != std::string_view::npos) login.password = decode_url_part(text.substr(colon + 1));
  return login;
}

UrlAddress parse_url_address(std::string_view text) {
  const bool is_bracketed = text.starts_with('[') && text.find(']') != std::string_view::npos;
  const std::size_t end = is_bracketed ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  UrlAddress address{std::string{is_bracketed ? text.substr(1, end - 2) : text.substr(0, end)}};
  if (address.host.empty() || address.host.starts_with('[')) {
    throw std::invalid_argument(
        "the URL has no host; an IPv6 address goes in brackets, as in [::1]");
  }
  if (end == text.size()) return address;
  address.port = to_number<std::uint16_t>(text.substr(end + 1));
  if (text[end] != ':' || address.port.value_or(0) == 0) {
    throw std::invalid_argument("the URL needs a port from 1 to 65535");
  }
  return address;
}

std::string decode_url_part(std::string_view text) {
  if (auto plain = percent_decode(text)) return std::move(*plain);
  throw std::invalid_argument("the URL has a malformed percent-escape; write % itself as %25");
}

}  // namespace server::cli
