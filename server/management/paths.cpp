#include "server/management/paths.hpp"

#include "server/text.hpp"

namespace server::management {

std::string_view path_of(const http::Request& request) {
  std::string_view path = std::string_view{request.target}.substr(0, request.target.find('?'));
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

std::optional<Captures> match(std::string_view pattern,
                              const std::vector<std::string_view>& segments) {
  const auto expected = split(pattern, '/');
  if (expected.size() != segments.size()) return std::nullopt;
  Captures captures;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (const std::string_view one = expected[index]; one.starts_with('{')) {
      captures.emplace_back(one.substr(1, one.size() - 2), segments[index]);
    } else if (one != segments[index]) {
      return std::nullopt;
    }
  }
  return captures;
}

Parameters decode(const Captures& captures) {
  Parameters parameters;
  for (const auto& [name, encoded] : captures) {
    auto value = percent_decode(encoded);
    if (!value) throw Invalid("the path has a malformed percent-escape");
    if (name != "properties_key" && name != "password")
      check_name(fmt::format("the {} in the path", name), *value);
    parameters.add(std::string{name}, std::move(*value));
  }
  return parameters;
}

}  // namespace server::management
