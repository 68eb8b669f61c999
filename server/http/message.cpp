#include "server/http/message.hpp"

#include "server/json.hpp"

namespace server::http {

Response refusal(int status, std::string_view error, std::string_view reason) {
  return {status, "application/json", text_of({{"error", error}, {"reason", reason}})};
}

}  // namespace server::http
