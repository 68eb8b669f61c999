#pragma once

#include "server/management/call.hpp"
#include "server/runtime/host_runner.hpp"

namespace server::management {

// A brief form has some of the full one's keys, and is quicker to make.
enum class Detail : std::uint8_t { brief, full };

struct Row {
  std::string name;
  std::function<Json(Detail)> render;
};

// Appends the next rows, and returns false with the last.
using Source = std::function<bool(std::vector<Row>&)>;

// Applies the query's name filter, sorting, paging and columns. Unless it is sorted or paged,
// rows are fetched only as the client reads.
Response list(const Call& call, Source source);
Response list(const Call& call, std::vector<Json> items);
// Applies the query's columns.
Response show(const Call& call, const Json& item);

Row row_of(Json item);
Source concatenation(std::vector<Source> sources);

// `slice` is a method of Inspector that takes a bookmark, or acts as one. `add` is given the name
// of the host, one report, and the rows.
template <typename Slice, typename Add>
Source rows_from(const HostList& hosts, const Slice& slice, const Add& add) {
  std::vector<Source> sources;
  for (const auto& host : hosts) {
    sources.emplace_back([host, slice, add = std::decay_t<Add>{add},
                          bookmark = routing::Bookmark{}](std::vector<Row>& rows) mutable {
      auto reports = host->inspect([&](const routing::Inspector& inspector) {
        return std::invoke(slice, inspector, bookmark);
      });
      for (auto& report : reports) add(host->name(), std::move(report), rows);
      return !bookmark.done;
    });
  }
  return concatenation(std::move(sources));
}

}  // namespace server::management
