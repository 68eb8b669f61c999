#include "server/identity.hpp"

#include <unistd.h>

#include <array>

namespace server {

const std::string_view product_version = LEVERET_VERSION;

namespace {

std::string& own_name() {
  static std::string name = [] {
    std::array<char, 256> host{};
    const bool known = gethostname(host.data(), host.size() - 1) == 0;
    return std::string{"leveret@"} + (known ? host.data() : "localhost");
  }();
  return name;
}

}  // namespace

const std::string& node_name() { return own_name(); }

void set_node_name(std::string name) { own_name() = std::move(name); }

}  // namespace server
