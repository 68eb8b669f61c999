#include "server/management/stream_start.hpp"

namespace server::management {

std::optional<routing::StreamStart> read_stream_start(Fields& in) {
  const Json* const offset = in.find("offset");
  const auto seconds = in.integer("timestamp", 0);
  if (seconds && *seconds > latest_timestamp) {
    throw Invalid("'timestamp': expected a Unix time in seconds, not milliseconds, got {}",
                  *seconds);
  }
  if (offset == nullptr && !seconds) return std::nullopt;
  if (offset != nullptr && seconds) throw Invalid("give 'offset' or 'timestamp', and not both");

  // As a consumer would give it.
  amqp::FieldTable given;
  const std::string text =
      offset != nullptr && offset->is_string() ? offset->get<std::string>() : "";
  if (seconds) {
    given.add_timestamp("", *seconds);
  } else if (offset->is_number() ||
             (!text.empty() && text.find_first_not_of("0123456789") == std::string::npos)) {
    given.add_integer("", in.integer("offset", 0).value_or(0));
  } else {
    given.add_text("", text);
  }
  if (auto start = routing::StreamStart::of((*given.view().begin()).value)) return start;
  throw Invalid("'offset': expected first, last, next, a number or {}, got {:.100}",
                routing::interval_form, text_of(*offset));
}

}  // namespace server::management
