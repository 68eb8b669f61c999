#pragma once

#include <optional>
#include <string>
#include <vector>

#include "amqp/message.hpp"
#include "routing/arguments.hpp"

// What the arguments of a stream, and of its consumers, ask for.
namespace routing {

// A count and a unit, as in "7D".
std::optional<Duration> parse_interval(std::string_view text);
inline constexpr std::string_view interval_form =
    "an interval like 1h (Y, M, D, h, m, s; 1s to 1000Y)";

struct StreamOptions {
  static StreamOptions read(ArgumentReader& in);
  bool compacts() const { return !compaction_header.empty(); }

  Duration max_age = forever;
  std::uint64_t max_weight = UINT64_MAX;
  std::string compaction_header;
  Duration tombstone_ttl{};
};

// Where to begin reading.
struct StreamStart {
  enum class Kind : std::uint8_t { next, last, offset, time, age };

  // Empty unless it is one of `forms`.
  static std::optional<StreamStart> of(amqp::FieldValue value);
  static constexpr std::string_view forms = "first, last, next, an integer, a timestamp or";

  Kind kind = Kind::next;
  Offset offset = 0;
  WallTime time;
  Duration age{};
};

// Which messages a consumer wants, by their x-stream-filter-value.
class StreamFilter {
 public:
  static StreamFilter read(ArgumentReader& in);
  bool passes(const amqp::Message& message) const { return values_.empty() || matches(message); }

 private:
  bool matches(const amqp::Message& message) const;

  std::vector<std::string> values_;  // In order.
  bool passes_unfiltered_ = false;
};

struct ReaderOptions {
  static ReaderOptions read(ArgumentReader& in);
  // For a consumer of any other type of queue.
  static void refuse(ArgumentReader& in, std::string_view queue_type);

  StreamStart start;
  StreamFilter filter;
  std::optional<std::string> cursor;
};

}  // namespace routing
