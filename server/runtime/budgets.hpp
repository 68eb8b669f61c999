#pragma once

#include <memory>

#include "routing/rules/allowance.hpp"
#include "server/settings.hpp"

namespace server {

// How --memory-limit is divided. docs/configuration.md has the table.
struct Budgets {
  explicit Budgets(const Settings& settings);

  std::size_t messages;
  std::size_t writes;
  std::size_t store;
  std::size_t ballast;
  std::shared_ptr<routing::Allowances> allowances;
};

}  // namespace server
