#include "server/management/listing.hpp"

#include <algorithm>

#include "routing/rules/pattern.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

constexpr std::size_t default_page_size = 100;
constexpr std::size_t largest_page = 500;
constexpr std::size_t most_columns = 256;
constexpr std::size_t most_sort_keys = 8;
constexpr std::size_t most_rows_without_ticket = 10'000;
// Of a name filter's own matching, for one listing.
constexpr std::chrono::seconds longest_filtering{2};

using Path = std::vector<std::string>;  // "message_stats.publish" is two steps.

std::vector<Path> paths_in(const Call& call, const std::string& parameter, std::size_t most) {
  std::vector<Path> paths;
  const std::string text = call.query.find(parameter).value_or("");
  for (const std::string_view item : list_items(text)) {
    const auto steps = split(item, '.');
    paths.emplace_back(steps.begin(), steps.end());
  }
  if (paths.size() > most) throw Invalid("'{}' names more than {} keys", parameter, most);
  return paths;
}

const Json* follow(const Json& item, const Path& path) {
  const Json* value = &item;
  for (const std::string& step : path) {
    const auto found = value->find(step);
    if (found == value->end()) return nullptr;
    value = &*found;
  }
  return value;
}

// As much of a row as has all of `paths`.
Json render_for(const Row& row, const std::vector<Path>& paths) {
  if (paths.empty()) return row.render(Detail::full);
  Json brief = row.render(Detail::brief);
  const bool suffices =
      std::ranges::all_of(paths, [&](const Path& path) { return follow(brief, path) != nullptr; });
  return suffices ? brief : row.render(Detail::full);
}

// Within an array, a path applies to each element.
void copy_path(const Json& from, std::span<const std::string> path, Json& to) {
  if (path.empty()) {
    to = from;
  } else if (from.is_array()) {
    if (!to.is_array()) to = Json::array();
    for (std::size_t index = 0; index < from.size(); ++index)
      copy_path(from[index], path, to[index]);
  } else if (from.is_object()) {
    if (!to.is_object()) to = Json::object();
    if (const auto found = from.find(path.front());
        found != from.end() && (path.size() == 1 || found->is_structured())) {
      copy_path(*found, path.subspan(1), to[path.front()]);
    }
  }
}

std::string text_of_columns(const Json& item, const std::vector<Path>& columns) {
  if (columns.empty()) return text_of(item);
  Json chosen;
  for (const Path& column : columns) copy_path(item, column, chosen);
  return text_of(chosen);
}

// Leaves out the rows whose names do not fit, and counts all rows in `total`.
Source filtered(const Call& call, Source source, std::size_t& total) {
  const std::string wanted = call.query.find("name").value_or("");
  std::optional<routing::Pattern> pattern;
  if (!wanted.empty() && call.query.is_true("use_regex")) {
    auto compiled = routing::Pattern::compile("(?i)" + wanted);
    if (!compiled) throw Invalid("'name': {}", compiled.error().detail);
    pattern = std::move(*compiled);
  }
  using Clock = std::chrono::steady_clock;
  return [source = std::move(source), &total, pattern, part = lower_case(wanted),
          spent = Clock::duration{}](std::vector<Row>& rows) mutable {
    const bool has_more = source(rows);
    total += rows.size();
    std::erase_if(rows, [&](const Row& row) {
      if (!pattern) return lower_case(row.name).find(part) == std::string::npos;
      const auto began = Clock::now();
      const auto matches = pattern->try_match(row.name);
      spent += Clock::now() - began;
      if (!matches || spent > longest_filtering)
        throw Invalid("'name': the regular expression backtracks too much");
      return !*matches;
    });
    return has_more;
  };
}

// Rows in hand. Many of them need a ticket, since they take much memory.
struct Selection {
  std::vector<Row> rows;
  routing::Quota::Ticket ticket;
};

Source source_of(Selection selection) {
  return [held = std::make_shared<Selection>(std::move(selection)),
          next = std::size_t{0}](std::vector<Row>& rows) mutable {
    constexpr std::size_t slice = 256;
    for (; next < held->rows.size() && rows.size() < slice; ++next)
      rows.push_back(std::move(held->rows[next]));
    return next < held->rows.size();
  };
}

std::vector<Json> sort_keys(const Row& row, const std::vector<Path>& order) {
  std::vector<Json> keys;
  const Json item = order.empty() ? Json{} : render_for(row, order);
  for (const Path& path : order) {
    const Json* const key = follow(item, path);
    keys.push_back(key == nullptr ? Json{} : *key);
  }
  return keys;
}

routing::Quota::Ticket ticket_for_large_sort(const Call& call) {
  if (auto ticket = routing::Quota::try_take(call.broker.large_sorts)) return ticket;
  throw Refused{
      503, "busy",
      fmt::format("too many sorts of over {} rows are under way; try again, or ask for a page",
                  most_rows_without_ticket)};
}

// The rows from `first` to before `end`, in the query's order. `count` is set to the number of all.
Selection select(const Call& call, const Source& source, std::size_t first, std::size_t end,
                 std::size_t& count) {
  struct Ranked {
    std::vector<Json> keys;
    std::size_t arrival;
    Row row;
  };
  const std::vector<Path> order = paths_in(call, "sort", most_sort_keys);
  const bool is_reversed = call.query.is_true("sort_reverse");
  const bool keeps_order = order.empty() && !is_reversed;
  const auto precedes = [is_reversed](const Ranked& left, const Ranked& right) {
    const Ranked& low = is_reversed ? right : left;
    const Ranked& high = is_reversed ? left : right;
    return low.keys != high.keys ? low.keys < high.keys : low.arrival < high.arrival;
  };

  Selection selection;
  // The best so far, as a heap with the worst of them on top.
  std::vector<Ranked> best;
  for (bool has_more = true; has_more;) {
    std::vector<Row> rows;
    has_more = source(rows);
    for (Row& row : rows) {
      const std::size_t arrival = count++;
      if (keeps_order && (arrival < first || arrival >= end)) continue;
      best.push_back({sort_keys(row, order), arrival, std::move(row)});
      std::ranges::push_heap(best, precedes);
      if (best.size() <= end) continue;
      std::ranges::pop_heap(best, precedes);
      best.pop_back();
    }
    if (best.size() > most_rows_without_ticket && !selection.ticket)
      selection.ticket = ticket_for_large_sort(call);
  }
  std::ranges::sort_heap(best, precedes);
  for (std::size_t index = keeps_order ? 0 : first; index < best.size(); ++index) {
    selection.rows.push_back(std::move(best[index].row));
  }
  return selection;
}

Response array_of(const Call& call, Source source, std::string opening = "[",
                  std::string closing = "]") {
  return {.content_type = "application/json",
          .body = std::move(opening),
          .more = [source = std::move(source), columns = paths_in(call, "columns", most_columns),
                   closing = std::move(closing), is_first = true](std::string& out) mutable {
            std::vector<Row> rows;
            const bool has_more = source(rows);
            for (const Row& row : rows) {
              if (!std::exchange(is_first, false)) out += ',';
              out += text_of_columns(render_for(row, columns), columns);
            }
            if (!has_more) out += closing;
            return has_more;
          }};
}

Response page_of(const Call& call, Source source, const std::string& page_text) {
  const auto page = to_number<std::uint32_t>(page_text);
  const auto size = to_number<std::size_t>(
      call.query.find("page_size").value_or(std::to_string(default_page_size)));
  if (page.value_or(0) == 0 || size.value_or(0) == 0 || *size > largest_page) {
    throw Refused{400, "invalid_pagination_parameters",
                  fmt::format("page must be a whole number from 1, and page_size one from 1 to {}",
                              largest_page)};
  }
  std::size_t total = 0;
  std::size_t matching = 0;
  Selection chosen = select(call, filtered(call, std::move(source), total), (*page - 1) * *size,
                            *page * *size, matching);
  const std::size_t pages = (matching + *size - 1) / *size;
  if (*page > pages && matching > 0) {
    throw Refused{
        400, "page_out_of_range",
        fmt::format("Page out of range, page: {} page size: {}, len: {}", *page, *size, matching)};
  }
  std::string opening = fmt::format(
      R"({{"page":{},"page_size":{},"page_count":{},"item_count":{},"filtered_count":{},"total_count":{},"items":[)",
      *page, *size, pages, chosen.rows.size(), matching, total);
  return array_of(call, source_of(std::move(chosen)), std::move(opening), "]}");
}

}  // namespace

Response list(const Call& call, Source source) {
  if (const auto page = call.query.find("page")) return page_of(call, std::move(source), *page);
  if (!call.query.find("sort") && !call.query.is_true("sort_reverse"))
    return array_of(call, std::move(source));
  std::size_t count = 0;
  return array_of(call, source_of(select(call, source, 0, SIZE_MAX, count)));
}

Response list(const Call& call, std::vector<Json> items) {
  std::vector<Row> rows;
  rows.reserve(items.size());
  for (Json& item : items) rows.push_back(row_of(std::move(item)));
  return list(call, source_of({std::move(rows)}));
}

Response show(const Call& call, const Json& item) {
  return {200, "application/json", text_of_columns(item, paths_in(call, "columns", most_columns))};
}

Row row_of(Json item) {
  std::string name = item.value("name", "");
  return {std::move(name),
          [shared = std::make_shared<const Json>(std::move(item))](Detail) { return *shared; }};
}

Source concatenation(std::vector<Source> sources) {
  return [sources = std::move(sources), next = std::size_t{0}](std::vector<Row>& rows) mutable {
    if (next < sources.size() && !sources[next](rows)) ++next;
    return next < sources.size();
  };
}

}  // namespace server::management
