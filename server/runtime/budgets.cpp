#include "server/runtime/budgets.hpp"

#include "server/runtime/machine.hpp"

namespace server {
namespace {

using routing::Allowance;
using routing::mib;

// What the broker fills by itself. It stays small under a high limit, since the kernel caches the
// backlog anyway; and on a small disk, which must have room for all that is on its way there.
std::size_t working_memory(const Settings& settings) {
  const std::size_t limit = settings.memory_limit;
  return std::min(
      {limit / 4, std::max(256 * mib, limit / 8),
       std::max<std::uint64_t>(8 * mib, disk_capacity_at(settings.data_directory) / 4)});
}

}  // namespace

Budgets::Budgets(const Settings& settings) {
  const std::size_t limit = settings.memory_limit;
  const std::size_t working = working_memory(settings);
  messages = working / 4;
  writes = working / 16;
  store = working / 8 * 3;
  // For writing out both write buffers, each a third of the store's memory, as recovery may have
  // to.
  ballast = store / 3 * 2 + mib;
  // Queued bodies and those in transactions leave room for the largest, a quarter of the limit.
  // NOLINTNEXTLINE(modernize-make-shared): it cannot name the fields, and atomics do not move.
  allowances.reset(new routing::Allowances{.bodies = Allowance{limit / 2},
                                           .transactions = Allowance{limit / 16 * 3},
                                           .deliveries = Allowance{limit / 4},
                                           .frames = Allowance{limit / 16},
                                           .buffers = Allowance{limit / 8},
                                           .intake = Allowance{writes},
                                           .largest_body = settings.max_message_size});
}

}  // namespace server
