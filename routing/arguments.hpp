#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "amqp/error.hpp"
#include "amqp/field_table.hpp"
#include "routing/types.hpp"

namespace routing {

// The value of an integer, a real or a text of digits: some clients can send no real, and some
// tools only text.
std::optional<double> any_number_in(amqp::FieldValue value);

// Reads the arguments of a declaration or a consumer. A bad one reads as absent, and the first
// is kept as the error, so a caller reads them all and checks once.
class ArgumentReader {
 public:
  // `subject` is what they belong to, as Context::describe() gives it.
  ArgumentReader(amqp::TableView arguments, std::string subject)
      : arguments_(arguments), subject_(std::move(subject)) {}

  bool has(std::string_view key) const { return arguments_.find(key).has_value(); }
  std::optional<amqp::FieldValue> value(std::string_view key) const { return arguments_.find(key); }
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t lowest = INT64_MIN,
                                      std::int64_t highest = INT64_MAX);
  // In milliseconds, up to longest_ttl.
  std::optional<Duration> duration(std::string_view key, std::int64_t lowest);
  std::optional<double> real(std::string_view key, double lowest, double highest);
  std::optional<bool> boolean(std::string_view key);
  // An exchange name or a routing key.
  std::optional<std::string> name(std::string_view key);
  std::optional<std::string_view> choice(std::string_view key,
                                         std::initializer_list<std::string_view> choices);

  void refuse(std::string_view key, std::string_view reason);
  // Says what was expected, and what came.
  void refuse_value(std::string_view key, std::string_view expected);
  // For an argument that only another type of queue takes.
  void refuse_for_type(std::string_view key, std::string_view queue_type);
  const amqp::MaybeError& failure() const { return failure_; }

 private:
  void fail(std::string detail);

  amqp::TableView arguments_;
  std::string subject_;
  amqp::MaybeError failure_;
};

// Compares a declaration with what exists, and keeps the first difference as the error.
class Equivalence {
 public:
  explicit Equivalence(std::string subject) : subject_(std::move(subject)) {}

  Equivalence& flag(std::string_view name, bool received, bool current);
  Equivalence& text(std::string_view name, std::string_view received, std::string_view current);
  Equivalence& arguments(std::span<const std::string_view> keys, amqp::TableView received,
                         amqp::TableView current);
  const amqp::MaybeError& failure() const { return failure_; }

 private:
  void differ(std::string_view name, std::string_view received, std::string_view current);

  std::string subject_;
  amqp::MaybeError failure_;
};

}  // namespace routing
