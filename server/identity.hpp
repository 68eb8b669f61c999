#pragma once

#include <string>
#include <string_view>

namespace server {

inline constexpr std::string_view product_name = "Leveret";
extern const std::string_view product_version;

// "leveret@" and the host's name.
const std::string& node_name();
// Before any thread starts.
void set_node_name(std::string name);

}  // namespace server
