#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "routing/definitions.hpp"

namespace routing {

struct Host;

using Definition = std::variant<ExchangeDefinition, QueueDefinition, BindingDefinition>;

// Adds many definitions to one virtual host, a slice at a time: first it checks them all, against
// the host and each other, and then it can apply them. The host must be frozen meanwhile.
class Import {
 public:
  // Requires: bindings come last. Applying makes `max_queues` the host's limit.
  Import(std::vector<Definition> definitions, std::optional<std::size_t> max_queues);
  Import(Import&&) noexcept;
  ~Import();

  // Each returns true once it has been through all.
  bool check_some(const Host& host);
  // Passes over what exists. Applying twice, as after a crash, therefore does no harm.
  bool apply_some(Host& host);

  const std::vector<std::string>& conflicts() const { return conflicts_; }

 private:
  class Plan;

  std::vector<Definition> definitions_;
  std::unique_ptr<Plan> plan_;
  std::size_t checked_ = 0;
  std::size_t applied_ = 0;
  std::vector<std::string> conflicts_;
};

}  // namespace routing
