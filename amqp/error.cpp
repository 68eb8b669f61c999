#include "amqp/error.hpp"

#include <string_view>

#include "amqp/wire.hpp"

namespace amqp {
namespace {

std::string_view name_of(ReplyCode code) {
  switch (code) {
    case ReplyCode::success: return "OK";
    case ReplyCode::no_route: return "NO_ROUTE";
    case ReplyCode::connection_forced: return "CONNECTION_FORCED";
    case ReplyCode::access_refused: return "ACCESS_REFUSED";
    case ReplyCode::not_found: return "NOT_FOUND";
    case ReplyCode::resource_locked: return "RESOURCE_LOCKED";
    case ReplyCode::precondition_failed: return "PRECONDITION_FAILED";
    case ReplyCode::frame_error: return "FRAME_ERROR";
    case ReplyCode::command_invalid: return "COMMAND_INVALID";
    case ReplyCode::channel_error: return "CHANNEL_ERROR";
    case ReplyCode::unexpected_frame: return "UNEXPECTED_FRAME";
    case ReplyCode::resource_error: return "RESOURCE_ERROR";
    case ReplyCode::not_allowed: return "NOT_ALLOWED";
    case ReplyCode::not_implemented: return "NOT_IMPLEMENTED";
    case ReplyCode::internal_error: return "INTERNAL_ERROR";
  }
  return "UNKNOWN";
}

}  // namespace

std::string Error::reply_text() const {
  // Clients decode this text, and it may quote bytes that a peer chose.
  std::string text = to_valid_utf8(fmt::format("{} - {}", name_of(code), detail));
  if (text.size() <= max_short_string) return text;

  constexpr std::string_view ellipsis = "...";
  text.resize(valid_utf8_prefix({text.data(), max_short_string - ellipsis.size()}));
  return text.append(ellipsis);
}

}  // namespace amqp
