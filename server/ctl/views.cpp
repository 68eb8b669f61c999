#include "server/ctl/views.hpp"

#include <algorithm>

#include "server/ctl/terminal.hpp"
#include "server/text.hpp"

namespace ctl {
namespace {

struct Column {
  std::string_view key;
  std::string_view heading;
  std::vector<std::string_view> path;

  const Json& in(const Json& item) const {
    static const Json absent;
    const Json* value = &item;
    for (const std::string_view name : path) {
      const auto found = value->find(name);
      if (found == value->end()) return absent;
      value = &*found;
    }
    return *value;
  }
};

std::vector<Column> parse_columns(std::string_view text) {
  std::vector<Column> columns;
  for (const std::string_view item : server::list_items(text)) {
    const auto parts = server::split(item, ':');
    columns.push_back({parts.front(), parts.back(), server::split(parts.front(), '.')});
  }
  if (columns.empty()) refuse("--columns: expected keys, with commas between them");
  return columns;
}

// The column of --sort, and then all from the left.
std::vector<Column> sort_order(const Call& call, std::vector<Column> columns) {
  const auto wanted = call.find("--sort");
  if (!wanted) return columns;
  const std::string key = server::lower_case(*wanted);
  std::vector<std::string_view> headings;
  for (Column& column : columns) {
    headings.push_back(column.heading);
    if (key != column.key && key != column.heading) continue;
    std::rotate(columns.data(), &column, &column + 1);
    return columns;
  }
  refuse("--sort: expected one of the columns; the nearest is '{}'",
         server::nearest(key, headings));
}

std::string table_of(const Json& items, const std::vector<Column>& columns) {
  Table table;
  std::vector<std::string> headings;
  for (const Column& column : columns) {
    for (char& c : headings.emplace_back(column.heading)) {
      c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    }
  }
  table.add(std::move(headings));
  for (const Json& item : items) {
    std::vector<std::string> row;
    for (const Column& column : columns) {
      const Json& value = column.in(item);
      if (value.is_number()) table.align_right(row.size());
      row.push_back(value.is_number_float() ? fmt::format("{:.1f}", value.get<double>())
                                            : cell(value));
    }
    table.add(std::move(row));
  }
  return table.text();
}

void add_details(Table& table, const std::string& path, const Json& value) {
  const bool nests =
      !value.empty() && (value.is_object() || (value.is_array() && value[0].is_object()));
  if (!nests) return table.add({path, cell(value)});
  for (const auto& member : value.items()) {
    add_details(table, path.empty() ? member.key() : path + "." + member.key(), member.value());
  }
}

}  // namespace

std::string cell(const Json& value) {
  if (value.empty()) return "-";
  if (value.is_string() && !value.get_ref<const std::string&>().empty()) return value;
  if (!value.is_structured()) return server::text_of(value);
  std::string line;
  for (const auto& member : value.items()) {
    if (!line.empty()) line += ',';
    if (value.is_object()) line += member.key() + "=";
    line += member.value().is_string() ? cell(member.value()) : server::text_of(member.value());
  }
  return line;
}

std::string ascii_json(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void print_json(const Json& value) { print(ascii_json(value) + "\n"); }

void make_properties_an_object(Json& message) {
  if (message.at("properties").empty()) message["properties"] = Json::object();
}

std::string details_of(const Json& object) {
  Table table;
  add_details(table, "", object);
  return table.text();
}

void show(const Call& call, const Json& object) {
  if (!object.is_object()) throw call.not_the_api();
  if (call.has("--json")) return print_json(object);
  print(details_of(object));
}

std::vector<Flag> list_flags(std::vector<Flag> others) {
  others.insert(others.end(),
                {{"--columns", "KEY,...", "The API's keys to show, as show names them"},
                 {"--sort", "COLUMN", "The column to sort by"},
                 {"--reverse", "", "Put the largest first"}});
  return others;
}

void list(const Call& call, const Target& target, std::string_view columns) {
  const std::string chosen = call.find("--columns").value_or(std::string{columns});
  const std::vector<Column> shown = parse_columns(chosen);
  const std::vector<Column> order = sort_order(call, shown);
  std::string keys;
  for (const Column& column : shown) {
    keys.append(keys.empty() ? "" : ",").append(server::percent_encode(column.key));
  }
  Json items = call.get(target + "?columns=" + keys);
  auto& rows = items.get_ref<Json::array_t&>();
  std::ranges::sort(rows, [&](const Json& left, const Json& right) {
    for (const Column& column : order) {
      if (column.in(left) != column.in(right)) return column.in(left) < column.in(right);
    }
    return false;
  });
  if (call.has("--reverse")) std::ranges::reverse(rows);
  if (call.has("--json")) return print_json(items);
  print(table_of(items, shown));
}

}  // namespace ctl
