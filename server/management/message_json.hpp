#pragma once

#include "amqp/message.hpp"
#include "server/json.hpp"
#include "server/settings.hpp"

// Messages as the API takes and shows them.
namespace server::management {

// These two throw Invalid.
std::string encode_properties(const Json& object);
bool asks_for_base64(std::string_view encoding);

// The payload is cut at `longest` bytes.
Json message_json(const amqp::Message& message, bool in_base64, std::size_t longest);
// An answer takes no further message once it is this long.
std::size_t most_message_json_bytes(const Settings& settings);

}  // namespace server::management
