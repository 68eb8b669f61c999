#pragma once

#include "server/http/message.hpp"

namespace server::http {

// The body, or its part named "file" if it is a form. Throws Invalid.
std::string_view uploaded_file(const Request& request);

}  // namespace server::http
