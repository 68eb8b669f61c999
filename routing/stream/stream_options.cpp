#include "routing/stream/stream_options.hpp"

#include <algorithm>
#include <charconv>

#include "amqp/properties.hpp"

namespace routing {
namespace {

using std::chrono::days;

constexpr days year{365};
constexpr Duration longest_interval = 1000 * year;

std::optional<Duration> unit_named(char letter) {
  switch (letter) {
    case 'Y': return year;
    case 'M': return days{30};
    case 'D': return days{1};
    case 'h': return std::chrono::hours{1};
    case 'm': return std::chrono::minutes{1};
    case 's': return std::chrono::seconds{1};
    default: return std::nullopt;
  }
}

std::optional<std::string> nonempty_name(ArgumentReader& in, std::string_view key) {
  auto name = in.name(key);
  if (name && (name->empty() || !amqp::is_utf8(*name))) {
    in.refuse(key, "expected a name in UTF-8 that is not empty");
  }
  return name;
}

}  // namespace

std::optional<Duration> parse_interval(std::string_view text) {
  const auto unit = text.empty() ? std::nullopt : unit_named(text.back());
  if (!unit) return std::nullopt;
  std::int64_t count = 0;
  const char* const end = &text.back();
  if (std::from_chars(text.data(), end, count).ptr != end || count <= 0 ||
      count > longest_interval / *unit) {
    return std::nullopt;
  }
  return count * *unit;
}

StreamOptions StreamOptions::read(ArgumentReader& in) {
  StreamOptions options;
  if (const auto age = in.value("x-max-age")) {
    options.max_age = parse_interval(age->text().value_or("")).value_or(forever);
    if (options.max_age == forever) in.refuse_value("x-max-age", interval_form);
  }
  if (const auto bytes = in.integer("x-max-length-bytes", 0)) options.max_weight = *bytes;
  options.compaction_header = nonempty_name(in, "x-stream-compaction-key").value_or("");
  options.tombstone_ttl = in.duration("x-stream-tombstone-ttl", 0).value_or(Duration{});
  if (in.has("x-stream-tombstone-ttl") && !options.compacts()) {
    in.refuse("x-stream-tombstone-ttl", "expected x-stream-compaction-key beside it");
  }
  return options;
}

std::optional<StreamStart> StreamStart::of(amqp::FieldValue value) {
  if (const auto number = value.integer()) {
    return StreamStart{Kind::offset, static_cast<Offset>(std::max<std::int64_t>(*number, 0))};
  }
  if (const auto stamp = value.timestamp()) {
    // It is unsigned on the wire, and any that is larger than this lies in the future too.
    constexpr std::uint64_t latest = 1ULL << 40U;
    const std::chrono::seconds since_epoch{std::min(static_cast<std::uint64_t>(*stamp), latest)};
    return StreamStart{.kind = Kind::time, .time = WallTime{since_epoch}};
  }
  const std::string_view text = value.text().value_or("");
  if (text == "first") return StreamStart{Kind::offset};
  if (text == "last") return StreamStart{Kind::last};
  if (text == "next") return StreamStart{Kind::next};
  if (const auto age = parse_interval(text)) return StreamStart{.kind = Kind::age, .age = *age};
  return std::nullopt;
}

StreamFilter StreamFilter::read(ArgumentReader& in) {
  StreamFilter filter;
  filter.passes_unfiltered_ = in.boolean("x-stream-match-unfiltered").value_or(false);
  const auto given = in.value("x-stream-filter");
  if (!given) return filter;

  bool is_all_text = true;
  if (const auto text = given->text()) filter.values_.emplace_back(*text);
  for (const amqp::Field& item : given->array()) {
    is_all_text = is_all_text && item.value.text();
    filter.values_.emplace_back(item.value.text().value_or(""));
  }
  if (filter.values_.empty() || !is_all_text) {
    in.refuse_value("x-stream-filter", "a string or an array of one or more strings");
  }
  std::ranges::sort(filter.values_);
  return filter;
}

bool StreamFilter::matches(const amqp::Message& message) const {
  const auto value =
      amqp::Properties::of(message.properties()).header_fields().find_text("x-stream-filter-value");
  return value ? std::binary_search(values_.begin(), values_.end(), *value) : passes_unfiltered_;
}

ReaderOptions ReaderOptions::read(ArgumentReader& in) {
  ReaderOptions options{{}, StreamFilter::read(in), nonempty_name(in, "x-stream-group")};
  // Without a cursor every consumer gets every message.
  if (!options.cursor) in.refuse_for_type("x-priority", "stream");
  if (const auto given = in.value("x-stream-offset")) {
    const auto start = StreamStart::of(*given);
    options.start = start.value_or(StreamStart{});
    if (!start) {
      in.refuse_value("x-stream-offset", fmt::format("{} {}", StreamStart::forms, interval_form));
    }
  }
  return options;
}

void ReaderOptions::refuse(ArgumentReader& in, std::string_view queue_type) {
  for (const auto key :
       {"x-stream-offset", "x-stream-filter", "x-stream-match-unfiltered", "x-stream-group"}) {
    in.refuse_for_type(key, queue_type);
  }
}

}  // namespace routing
