#include "routing/delay.hpp"

#include <algorithm>
#include <cmath>

#include "amqp/properties.hpp"
#include "routing/arguments.hpp"

namespace routing {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view exchange_delay_key = "x-delay";
// The end of the year 9999. A time in microseconds by mistake is past it.
constexpr std::int64_t latest_unix_ms = 253'402'300'799'999;

amqp::Result<std::int64_t> unix_ms_in(const amqp::Field& header) {
  constexpr std::int64_t per_second = 1000;
  if (const auto seconds = header.value.timestamp();
      seconds && *seconds >= 0 && *seconds <= latest_unix_ms / per_second) {
    return *seconds * per_second;
  }
  return number_in_header(header, 0, latest_unix_ms, "a Unix time in milliseconds");
}

}  // namespace

amqp::Result<std::int64_t> number_in_header(const amqp::Field& header, std::int64_t lowest,
                                            std::int64_t highest, std::string_view meaning) {
  const std::optional<double> number = any_number_in(header.value);
  if (number && *number >= static_cast<double>(lowest) && *number <= static_cast<double>(highest)) {
    return static_cast<std::int64_t>(std::ceil(*number));
  }
  return amqp::error(amqp::ReplyCode::precondition_failed,
                     "invalid header '{}': expected {} from {} to {}, got '{}'", header.name,
                     meaning, lowest, highest, header.value.describe());
}

amqp::MaybeError read_delay(amqp::TableView headers, Traits& traits) {
  for (const amqp::Field& header : headers) {
    if (header.name == "x-deliver-after") {
      const auto delay = number_in_header(header, 0, longest_ttl_ms, "milliseconds");
      if (!delay) return delay.error();
      traits.delay = milliseconds{*delay};
    } else if (header.name == "x-deliver-at") {
      const auto time = unix_ms_in(header);
      if (!time) return time.error();
      traits.deliver_at = WallTime{milliseconds{*time}};
    }
  }
  return {};
}

amqp::MaybeError apply_exchange_delay(amqp::MessageRef& message, Traits& traits) {
  const auto value =
      amqp::Properties::of(message->properties()).header_fields().find(exchange_delay_key);
  if (!value) return {};
  const auto delay = number_in_header({exchange_delay_key, *value}, -longest_ttl_ms, longest_ttl_ms,
                                      "milliseconds");
  if (!delay) return delay.error();
  if (*delay <= 0) return {};

  traits.delay = std::max<Duration>(traits.delay, milliseconds{*delay});
  // As the plugin did, so that a message that comes by again is not delayed again.
  amqp::FieldTable negated;
  if (*delay <= INT32_MAX) {
    // pika reads a 64-bit field as unsigned.
    negated.add(exchange_delay_key,
                {'I', amqp::Writer{}.u32(static_cast<std::uint32_t>(-*delay)).view()});
  } else {
    negated.add_integer(exchange_delay_key, -*delay);
  }
  const std::string encoded = amqp::with_headers(message->properties(), negated.view());
  message = message->with({message->exchange(), message->routing_key(), encoded, message->notes()});
  return {};
}

}  // namespace routing
