#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "amqp/field_table.hpp"

namespace server {

using Json = nlohmann::json;

// A user's mistake. The message is for that user, and never holds a password.
class Invalid : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Invalid(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

struct NotJson : Invalid {
  using Invalid::Invalid;
};

inline constexpr int max_json_depth = 64;

// Throws Invalid, with the place.
Json parse_json(std::string_view text, std::size_t most_values = SIZE_MAX);
// Bytes that are not UTF-8 are replaced.
std::string text_of(const Json& value);

// A string that is not UTF-8 is given in base64, behind a prefix that says so.
Json to_json(amqp::TableView table);

// Throws Invalid unless `name` is UTF-8 of at most 255 bytes. `what` names it in the message.
void check_name(std::string_view what, std::string_view name);

// Reads the members of an object that a user wrote. Null counts as absent. A member of the wrong
// type, or a missing one that is required, throws Invalid.
class Fields {
 public:
  explicit Fields(const Json& object, std::string_view what = "the body");

  const Json* find(std::string_view key);
  // For a member whose absence means "all", which a null should not come to by mistake.
  void refuse_null(std::string_view key) const;
  const Json& required(std::string_view key);

  std::optional<std::string> text(std::string_view key);
  std::string required_text(std::string_view key);
  // As check_name() asks.
  std::optional<std::string> name(std::string_view key);
  std::string required_name(std::string_view key);
  // These two also take their value as a string.
  bool flag(std::string_view key, bool otherwise);
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t lowest = INT64_MIN,
                                      std::int64_t highest = INT64_MAX);
  // An empty array is an empty object too, since Erlang programs write it so.
  const Json& object(std::string_view key);
  amqp::FieldTable table(std::string_view key);
  // An array of strings, or one string with commas.
  std::optional<std::vector<std::string>> list(std::string_view key);

  // The members that nobody has asked for. Throws Invalid if one looks misspelt.
  std::vector<std::string> unread() const;
  void refuse_misspelt() const { unread(); }
  // Throws Invalid if there is any such member. `expected` says which there may be.
  void refuse_unread(std::string_view expected) const;

 private:
  const Json& object_;
  std::vector<std::string_view> asked_;
};

// Throws Invalid if AMQP cannot carry it.
amqp::FieldTable to_table(const Json& object);

}  // namespace server
