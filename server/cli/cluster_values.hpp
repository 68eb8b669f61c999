#pragma once

#include "server/settings.hpp"

// As values.hpp, for a cluster's settings.
namespace server::cli {

std::vector<EtcdSettings::Endpoint> parse_etcd_urls(std::string_view text);
// Of a cluster or a node. It is part of keys in etcd.
std::string parse_plain_name(std::string_view text);
// A name or an address, without any brackets.
std::string parse_host(std::string_view text);

// Each leaves out the white space around the file's content.
std::string read_secret(std::string_view path);
std::pair<std::string, std::string> read_login(std::string_view path);

}  // namespace server::cli
