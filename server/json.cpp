#include "server/json.hpp"

#include <algorithm>
#include <bit>

#include "server/text.hpp"

namespace server {
namespace {

// It must fit in one frame, beside a method's other fields or a message's other properties.
constexpr std::size_t largest_table = std::size_t{120} * 1024;

// Before parsing: copying or printing a deep value would exhaust the stack, and a parsed value
// takes up to 30 times the room of its text.
void check_shape(std::string_view text, std::size_t most_values) {
  std::size_t values = 0;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++at;
    } else if (c == ',') {
      ++values;
    } else if (c == '[' || c == '{') {
      ++values;
      if (++depth > max_json_depth) throw Invalid("nested more than {} deep", max_json_depth);
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  if (values > most_values) throw Invalid("more than {} values", most_values);
}

Json to_json(amqp::FieldValue value) {
  if (const auto number = value.integer()) return *number;
  if (const auto seconds = value.timestamp()) return *seconds;
  if (const auto number = value.real()) return *number;
  if (const auto flag = value.boolean()) return *flag;
  if (const auto text = value.text()) {
    return amqp::is_utf8(*text) ? std::string{*text} : "Not UTF-8, base64 is: " + to_base64(*text);
  }
  if (value.type == 'F') return server::to_json(value.table());
  if (value.type != 'A') return nullptr;
  Json array = Json::array();
  for (const amqp::Field& item : value.array()) array.push_back(to_json(item.value));
  return array;
}

template <typename List>
void add_value(List& list, std::string_view name, const Json& value) {
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX) {
    throw Invalid("{} is too large for a 64-bit integer", text_of(value));
  }
  if (value.is_number_integer()) {
    list.add_integer(name, value.get<std::int64_t>());
  } else if (value.is_number_float()) {
    list.add(name,
             {'d', amqp::Writer{}.u64(std::bit_cast<std::uint64_t>(value.get<double>())).view()});
  } else if (value.is_boolean()) {
    list.add_boolean(name, value.get<bool>());
  } else if (value.is_string()) {
    list.add_text(name, value.get_ref<const std::string&>());
  } else if (value.is_object()) {
    list.add_table(name, to_table(value).view());
  } else if (value.is_array()) {
    amqp::FieldArray array;
    for (const Json& item : value) add_value(array, {}, item);
    list.add_array(name, array.view());
  } else {
    list.add(name, {});
  }
  if (list.view().encoded().size() > largest_table) {
    throw Invalid("a table of arguments or headers is larger than {} bytes", largest_table);
  }
}

[[noreturn]] void refuse_type(std::string_view key, std::string_view expected, const Json& value) {
  throw Invalid("'{}': expected {}, got {}", key, expected, value.type_name());
}

}  // namespace

Json parse_json(std::string_view text, std::size_t most_values) {
  check_shape(text, most_values);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& mistake) {
    // The library's own message quotes the text, which may be a password.
    const std::string_view before = text.substr(0, mistake.byte == 0 ? 0 : mistake.byte - 1);
    throw NotJson("not JSON in UTF-8: the mistake is at line {}, column {}",
                  std::ranges::count(before, '\n') + 1, before.size() - before.rfind('\n'));
  } catch (const Json::out_of_range&) {
    throw Invalid("a number is too large");
  }
}

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json to_json(amqp::TableView table) {
  Json object = Json::object();
  for (const auto& [name, value] : table) object.emplace(amqp::to_valid_utf8(name), to_json(value));
  return object;
}

amqp::FieldTable to_table(const Json& object) {
  amqp::FieldTable table;
  for (const auto& [name, value] : object.items()) {
    check_name("the name of an argument or a header", name);
    add_value(table, name, value);
  }
  return table;
}

void check_name(std::string_view what, std::string_view name) {
  if (name.size() > amqp::max_short_string) {
    throw Invalid("{} is longer than {} bytes", what, amqp::max_short_string);
  }
  if (!amqp::is_utf8(name)) throw Invalid("{} is not UTF-8", what);
}

Fields::Fields(const Json& object, std::string_view what) : object_(object) {
  if (!object.is_object()) throw Invalid("{} must be an object, not {}", what, object.type_name());
}

const Json* Fields::find(std::string_view key) {
  asked_.push_back(key);
  const auto found = object_.find(key);
  return found == object_.end() || found->is_null() ? nullptr : &*found;
}

void Fields::refuse_null(std::string_view key) const {
  if (const auto member = object_.find(key); member != object_.end() && member->is_null()) {
    throw Invalid("'{}' is null; give it a value, or leave it out", key);
  }
}

const Json& Fields::required(std::string_view key) {
  if (const Json* const value = find(key)) return *value;
  for (const auto& [other, value] : object_.items()) {
    if (is_misspelling(other, key))
      throw Invalid("key_missing: '{}' is required; is '{}' misspelt?", key, other);
  }
  throw Invalid("key_missing: '{}' is required", key);
}

std::optional<std::string> Fields::text(std::string_view key) {
  const Json* const value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) refuse_type(key, "a string", *value);
  return value->get<std::string>();
}

std::string Fields::required_text(std::string_view key) {
  required(key);
  return *text(key);
}

std::optional<std::string> Fields::name(std::string_view key) {
  auto value = text(key);
  if (value) check_name(fmt::format("'{}'", key), *value);
  return value;
}

std::string Fields::required_name(std::string_view key) {
  required(key);
  return *name(key);
}

bool Fields::flag(std::string_view key, bool otherwise) {
  const Json* const value = find(key);
  if (value == nullptr) return otherwise;
  if (*value == "true" || *value == "false") return *value == "true";
  if (!value->is_boolean()) refuse_type(key, "true or false", *value);
  return value->get<bool>();
}

std::optional<std::int64_t> Fields::integer(std::string_view key, std::int64_t lowest,
                                            std::int64_t highest) {
  const Json* const value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_number() && !value->is_string()) refuse_type(key, "a whole number", *value);
  const auto number =
      to_number<std::int64_t>(value->is_string() ? value->get<std::string>() : value->dump());
  if (!number) throw Invalid("'{}': expected a whole number, got {:.100}", key, text_of(*value));
  if (*number < lowest) throw Invalid("'{}': expected {} or more, got {}", key, lowest, *number);
  if (*number > highest) throw Invalid("'{}': expected at most {}, got {}", key, highest, *number);
  return number;
}

const Json& Fields::object(std::string_view key) {
  static const Json empty = Json::object();
  const Json* const value = find(key);
  if (value == nullptr || (value->is_array() && value->empty())) return empty;
  if (!value->is_object()) refuse_type(key, "an object", *value);
  return *value;
}

amqp::FieldTable Fields::table(std::string_view key) { return to_table(object(key)); }

std::optional<std::vector<std::string>> Fields::list(std::string_view key) {
  const Json* const value = find(key);
  if (value == nullptr) return std::nullopt;
  if (value->is_string()) {
    const auto items = list_items(value->get_ref<const std::string&>());
    return {{items.begin(), items.end()}};
  }
  if (!value->is_array() ||
      !std::all_of(value->begin(), value->end(), std::mem_fn(&Json::is_string))) {
    refuse_type(key, "an array of strings, or a string with commas", *value);
  }
  return value->get<std::vector<std::string>>();
}

std::vector<std::string> Fields::unread() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : object_.items()) {
    if (std::ranges::find(asked_, key) != asked_.end()) continue;
    if (const std::string_view meant = nearest(key, asked_); is_misspelling(key, meant)) {
      throw Invalid("unknown key '{}'; the nearest is '{}'", key, meant);
    }
    keys.push_back(key);
  }
  return keys;
}

void Fields::refuse_unread(std::string_view expected) const {
  if (const auto unknown = unread(); !unknown.empty()) {
    throw Invalid("unknown key '{:.100}': expected {}", unknown.front(), expected);
  }
}

}  // namespace server
