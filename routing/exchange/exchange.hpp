#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "routing/exchange/matcher.hpp"
#include "routing/reports.hpp"

namespace routing {

// Those that every virtual host has.
std::vector<ExchangeDefinition> built_in_exchanges();
bool is_built_in_exchange(std::string_view name);

inline constexpr std::array<std::string_view, 6> exchange_types{
    "direct", "fanout", "headers", "topic", "x-consistent-hash", "x-delayed-message"};
inline bool is_exchange_type(std::string_view type) {
  return std::ranges::find(exchange_types, type) != exchange_types.end();
}

// Owns the bindings that lead out of it.
class Exchange : public Destination {
 public:
  // Checks the type and the arguments. `subject` names the exchange in an error.
  static amqp::Result<std::unique_ptr<Exchange>> make(ExchangeDefinition definition,
                                                      const std::string& subject);
  Exchange(ExchangeDefinition definition, std::unique_ptr<Matcher> matcher);

  const ExchangeDefinition& definition() const { return definition_; }
  const std::optional<std::string>& alternate() const { return alternate_; }
  bool delays() const { return delays_; }
  Matcher& matcher() { return *matcher_; }
  MessageMeter& meter() { return meter_; }
  ExchangeReport report(Now now) const { return {definition_, policies_, meter_.read(now.steady)}; }
  void apply_policies(AppliedPolicies policies);

  // Whether declaring `received` is the same as having declared this one.
  amqp::MaybeError check_equivalent(const ExchangeDefinition& received,
                                    const std::string& subject) const;

  const std::map<BindingDefinition, Binding>& bindings() const { return bindings_; }
  Binding* find_binding(const BindingDefinition& binding);
  Binding* first_binding() { return bindings_.empty() ? nullptr : &bindings_.begin()->second; }
  // Requires: it is new, and has passed the matcher's check.
  Binding& add_binding(BindingDefinition binding, Destination& destination);
  void remove_binding(Binding& binding);

 private:
  ExchangeDefinition definition_;
  bool delays_;
  std::optional<std::string> alternate_;
  std::map<BindingDefinition, Binding> bindings_;
  std::unique_ptr<Matcher> matcher_;
  AppliedPolicies policies_;
  MessageMeter meter_;
};

}  // namespace routing
