#include "server/http/multipart.hpp"

#include "server/json.hpp"
#include "server/text.hpp"

namespace server::http {

std::string_view uploaded_file(const Request& request) {
  const std::string_view type = request.header("content-type");
  if (!lower_case(type).starts_with("multipart/form-data")) return request.body;
  constexpr std::string_view label = "boundary=";
  const std::size_t at = type.find(label);
  if (at == std::string_view::npos) throw Invalid("the form has no boundary");
  std::string boundary{trim(split(type.substr(at + label.size()), ';').front())};
  std::erase(boundary, '"');
  boundary.insert(0, "\r\n--");

  constexpr std::string_view blank_line = "\r\n\r\n";
  std::string_view rest = request.body;
  for (auto head_end = rest.find(blank_line); head_end != std::string_view::npos;
       head_end = rest.find(blank_line)) {
    const std::string_view head = rest.substr(0, head_end);
    rest.remove_prefix(head_end + blank_line.size());
    const std::size_t end = rest.find(boundary);
    if (end == std::string_view::npos) break;
    if (head.find(" name=\"file\"") != std::string_view::npos ||
        head.find(";name=\"file\"") != std::string_view::npos) {
      return rest.substr(0, end);
    }
    rest.remove_prefix(end);
  }
  throw Invalid("the form has no whole field named 'file'");
}

}  // namespace server::http
