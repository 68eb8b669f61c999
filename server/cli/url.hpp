#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The parts that AMQP and HTTP URLs share. These throw std::invalid_argument, which never quotes
// the URL: any part of it may be a misplaced password.
namespace server::cli {

struct UrlLogin {
  std::optional<std::string> user;
  std::optional<std::string> password;
};

struct UrlAddress {
  std::string host;  // Without the brackets of an IPv6 address.
  std::optional<std::uint16_t> port;
};

// `rest` is what follows the scheme, and loses its login.
UrlLogin take_url_login(std::string_view& rest);
UrlAddress parse_url_address(std::string_view text);
std::string decode_url_part(std::string_view text);

}  // namespace server::cli
