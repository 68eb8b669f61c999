#include "routing/arguments.hpp"

#include <algorithm>
#include <charconv>

namespace routing {
namespace {

using amqp::FieldValue;

std::string in_quotes(std::string_view text) { return fmt::format("'{}'", text); }

std::string with_type(const std::optional<FieldValue>& value) {
  if (!value) return "none";
  return fmt::format("the value '{}' of type '{}'", value->describe(), value->type_name());
}

// An argument may be a timestamp where an integer is meant.
std::optional<std::int64_t> number_of(FieldValue value) {
  return value.type == 'T' ? value.timestamp() : value.integer();
}

bool same_value(FieldValue left, FieldValue right) {
  if (number_of(left)) return number_of(left) == number_of(right);
  if (left.real() && right.real()) return left.real() == right.real();
  return left.comparable() == right.comparable();
}

}  // namespace

std::optional<double> any_number_in(FieldValue value) {
  if (const auto whole = value.integer()) return static_cast<double>(*whole);
  const auto text = value.text();
  if (!text) return value.real();
  double number = 0;
  const char* const end = text->data() + text->size();
  const auto parsed = std::from_chars(text->data(), end, number, std::chars_format::fixed);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional{number} : std::nullopt;
}

std::optional<std::int64_t> ArgumentReader::integer(std::string_view key, std::int64_t lowest,
                                                    std::int64_t highest) {
  const auto value = arguments_.find(key);
  if (!value) return std::nullopt;
  const auto number = value->integer();
  if (!number) {
    refuse(key, fmt::format("\"expected integer, got {}\"", value->type_name()));
  } else if (*number < lowest) {
    refuse(key, fmt::format("expected {} or more, got {}", lowest, *number));
  } else if (*number > highest) {
    refuse(key, fmt::format("expected at most {}, got {}", highest, *number));
  } else {
    return number;
  }
  return std::nullopt;
}

std::optional<Duration> ArgumentReader::duration(std::string_view key, std::int64_t lowest) {
  const auto count = integer(key, lowest, longest_ttl_ms);
  return count ? std::optional<Duration>{std::chrono::milliseconds{*count}} : std::nullopt;
}

std::optional<double> ArgumentReader::real(std::string_view key, double lowest, double highest) {
  const auto value = arguments_.find(key);
  if (!value) return std::nullopt;
  const auto number = any_number_in(*value);
  if (number && *number >= lowest && *number <= highest) return number;
  refuse_value(key, fmt::format("a number from {} to {}", lowest, highest));
  return std::nullopt;
}

std::optional<bool> ArgumentReader::boolean(std::string_view key) {
  const auto value = arguments_.find(key);
  if (!value) return std::nullopt;
  if (!value->boolean()) refuse(key, fmt::format("expected bool, got {}", value->type_name()));
  return value->boolean();
}

std::optional<std::string> ArgumentReader::name(std::string_view key) {
  const auto value = arguments_.find(key);
  if (!value) return std::nullopt;
  if (value->type != 'S' && !key.ends_with("-exchange")) {
    refuse(key, fmt::format("expected longstr, got {}", value->type_name()));
  } else if (value->type != 'S') {
    // RabbitMQ words this one differently, and programs match on it.
    fail(fmt::format("invalid type '{}' for arg '{}' in {}", value->type_name(), key, subject_));
  } else if (value->bytes.size() > amqp::max_short_string) {
    refuse(key, fmt::format("expected at most {} bytes, got {}", amqp::max_short_string,
                            value->bytes.size()));
  } else {
    return std::string{value->bytes};
  }
  return std::nullopt;
}

std::optional<std::string_view> ArgumentReader::choice(
    std::string_view key, std::initializer_list<std::string_view> choices) {
  const auto value = arguments_.find(key);
  if (!value) return std::nullopt;
  if (value->type == 'S' && std::ranges::find(choices, value->bytes) != choices.end()) {
    return value->bytes;
  }
  std::string expected;
  for (const std::string_view one : choices)
    expected += (expected.empty() ? "" : ", ") + in_quotes(one);
  refuse_value(key, "one of " + expected);
  return std::nullopt;
}

void ArgumentReader::refuse(std::string_view key, std::string_view reason) {
  fail(fmt::format("invalid arg '{}' for {}: {}", key, subject_, reason));
}

void ArgumentReader::refuse_value(std::string_view key, std::string_view expected) {
  refuse(key, fmt::format("expected {}, got {}", expected, with_type(value(key))));
}

void ArgumentReader::refuse_for_type(std::string_view key, std::string_view queue_type) {
  if (!has(key)) return;
  fail(fmt::format("invalid arg '{}' for {} of queue type rabbit_{}_queue", key, subject_,
                   queue_type));
}

void ArgumentReader::fail(std::string detail) {
  if (!failure_) failure_ = amqp::Error{amqp::ReplyCode::precondition_failed, std::move(detail)};
}

Equivalence& Equivalence::flag(std::string_view name, bool received, bool current) {
  return text(name, received ? "true" : "false", current ? "true" : "false");
}

Equivalence& Equivalence::text(std::string_view name, std::string_view received,
                               std::string_view current) {
  if (received != current) differ(name, in_quotes(received), in_quotes(current));
  return *this;
}

Equivalence& Equivalence::arguments(std::span<const std::string_view> keys,
                                    amqp::TableView received, amqp::TableView current) {
  for (const std::string_view key : keys) {
    const auto theirs = received.find(key);
    const auto ours = current.find(key);
    if ((!theirs && !ours) || (theirs && ours && same_value(*theirs, *ours))) continue;
    if (theirs && ours &&
        (theirs->type == ours->type || (number_of(*theirs) && number_of(*ours)))) {
      differ(key, in_quotes(theirs->describe()), in_quotes(ours->describe()));
    } else {
      differ(key, with_type(theirs), with_type(ours));
    }
  }
  return *this;
}

void Equivalence::differ(std::string_view name, std::string_view received,
                         std::string_view current) {
  if (failure_) return;
  failure_ = amqp::error(amqp::ReplyCode::precondition_failed,
                         "inequivalent arg '{}' for {}: received {} but current is {}", name,
                         subject_, received, current);
}

}  // namespace routing
