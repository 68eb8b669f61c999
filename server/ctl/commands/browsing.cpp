// Looking through a queue's messages, deleting some, and moving dead letters back.

#include <algorithm>
#include <array>

#include "amqp/wire.hpp"
#include "server/ctl/commands/all.hpp"
#include "server/ctl/stream_start.hpp"
#include "server/ctl/terminal.hpp"
#include "server/ctl/views.hpp"
#include "server/text.hpp"

namespace ctl {
namespace {

// The API's largest page. A redrive asks for as many, so that it has progress to show.
constexpr std::int64_t messages_per_request = 1000;
constexpr std::size_t longest_excerpt = 48;

constexpr Flag filter_flag{"--filter", "HEADER=VALUE",
                           "Only messages with this header; repeat it for more", true};

constexpr auto skip_reasons = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"gone", "no message has that id now"},
    {"unacknowledged", "held by a consumer"},
    {"no_origin", "not a dead letter of another queue; see --target"},
    {"no_target", "the queue where it died no longer exists; see --target"},
    {"target_full", "the target is at its length limit"},
});

std::map<std::string, std::string> filter_in(const Call& call) {
  std::map<std::string, std::string> filter;
  for (const std::string& pair : call.all("--filter")) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) refuse("--filter: expected HEADER=VALUE");
    // Keeping one of the two would choose messages that the other rules out.
    if (!filter.emplace(pair.substr(0, equals), pair.substr(equals + 1)).second) {
      refuse("--filter: expected each header once, since all must match");
    }
  }
  return filter;
}

std::int64_t limit_in(const Call& call) {
  return call.integer("--limit", 1, INT64_MAX).value_or(INT64_MAX);
}

// Calls `visit` with each page that is not empty.
void for_each_page(const Call& call, const Target& queue, std::int64_t payload_bytes, auto visit) {
  std::string query = fmt::format("/messages?truncate={}", payload_bytes);
  if (call.has("--state")) query += "&state=" + server::percent_encode(call["--state"]);
  for (const auto& [header, value] : filter_in(call)) {
    query += "&filter=" + server::percent_encode(fmt::format("{}={}", header, value));
  }
  std::string from;
  const Json start = stream_start_in(call);
  for (const auto& [key, value] : start.items()) {
    from = fmt::format("&{}={}", key, server::percent_encode(cell(value)));
  }
  for (std::int64_t left = limit_in(call); left > 0;) {
    Json page = call.get(
        queue + fmt::format("{}&limit={}{}", query, std::min(left, messages_per_request), from));
    auto& messages = page.at("items").get_ref<Json::array_t&>();
    left -= std::ssize(messages);
    if (!messages.empty()) visit(messages);
    if (page.at("next").is_null()) return;
    from = "&after=" + server::percent_encode(page["next"].get<std::string>());
  }
}

std::string excerpt_of(std::string_view text, bool is_cut = false) {
  if (text.empty()) return "\"\"";
  const std::size_t end = amqp::valid_utf8_prefix(text.substr(0, longest_excerpt));
  return fmt::format("{}{}", text.substr(0, end), is_cut || end < text.size() ? "..." : "");
}

// A client can have written anything in x-death.
std::string of_last_death(const Json& message, const std::string& key) {
  const Json::json_pointer path{"/properties/headers/x-death/0/" + key};
  return message.contains(path) ? excerpt_of(cell(message.at(path))) : "-";
}

std::vector<std::string> row_of(const Json& message, bool by_offset) {
  const std::size_t size = message.at("payload_bytes");
  const std::string payload = message.at("payload");
  const bool is_binary = message.at("payload_encoding") == "base64";
  return {cell(by_offset ? message.value("offset", Json{}) : message.at("id")),
          message.at("state"),
          of_last_death(message, "queue"),
          of_last_death(message, "reason"),
          std::to_string(size),
          is_binary ? excerpt_of("base64:" + payload) : excerpt_of(payload, size > payload.size())};
}

// Both forms are printed a page at a time, since a queue can be larger than memory.
void print_messages_as_json(const Call& call, const Target& queue) {
  std::string_view before = "[";
  for_each_page(call, queue, INT64_MAX, [&](Json::array_t& messages) {
    std::string text;
    for (Json& message : messages) {
      make_properties_an_object(message);
      text.append(std::exchange(before, ",")).append(ascii_json(message));
    }
    print(text);
  });
  print(before == "[" ? "[]\n" : "]\n");
}

Table table_of_messages(bool by_offset) {
  Table table;
  table.add({by_offset ? "OFFSET" : "ID", "STATE", "DIED-IN", "REASON", "BYTES", "PAYLOAD"});
  if (by_offset) table.align_right(0);
  table.align_right(4);
  return table;
}

void browse(Call& call) {
  const Target queue = call.queue(call["QUEUE"]);
  if (call.has("--json")) return print_messages_as_json(call, queue);
  bool by_offset = !stream_start_in(call).empty();
  Table table = table_of_messages(by_offset);
  for_each_page(call, queue, longest_excerpt, [&](const Json::array_t& messages) {
    // A stream's log comes before its delayed messages, which have no offset yet.
    if (!by_offset && messages.front().contains("offset")) {
      by_offset = true;
      table = table_of_messages(by_offset);
    }
    for (const Json& message : messages) table.add(row_of(message, by_offset));
    print(table.take_text());
  });
  print(table.take_text());
}

// What the answers to a deletion or a redrive add up to.
struct Outcome {
  std::string verb;  // The API's key: "deleted" or "moved".
  std::int64_t done = 0;
  std::map<std::string, std::int64_t> skipped;

  void add(const Json& answer) {
    done += answer.at(verb).get<std::int64_t>();
    for (const auto& [reason, count] : answer.at("skipped").items()) {
      skipped[reason] += count.get<std::int64_t>();
    }
  }

  std::int64_t all_skipped() const {
    std::int64_t sum = 0;
    for (const auto& [reason, count] : skipped) sum += count;
    return sum;
  }

  std::string summary() const {
    return fmt::format("{} {}{}", done, verb,
                       skipped.empty() ? "" : fmt::format(", {} skipped", all_skipped()));
  }
};

std::string table_of_skips(const Outcome& outcome) {
  Table table;
  for (const auto& [reason, count] : outcome.skipped) {
    const auto* const known = std::ranges::find(skip_reasons, std::string_view{reason},
                                                &decltype(skip_reasons)::value_type::first);
    table.add({"", std::to_string(count), reason,
               std::string{known == skip_reasons.end() ? "-" : known->second}});
    table.align_right(1);
  }
  return table.text();
}

void report_outcome(const Call& call, const Target& queue, const Outcome& outcome) {
  if (call.has("--json")) {
    print_json({{outcome.verb, outcome.done}, {"skipped", outcome.skipped}});
  } else {
    call.report(outcome.summary(), queue);
    print(table_of_skips(outcome));
  }
  if (outcome.skipped.empty()) return;
  throw std::runtime_error(fmt::format("not every message was {}", outcome.verb));
}

void delete_messages(Call& call) {
  const Target queue = call.queue(call["QUEUE"]);
  Outcome outcome{"deleted"};
  outcome.add(call.post(queue + "/messages/delete", {{"ids", call.all("ID")}}));
  report_outcome(call, queue, outcome);
}

void move_in_steps(const Call& call, const Target& queue, Json request, Outcome& outcome) {
  const std::int64_t limit = limit_in(call);
  // The broker gives no `next` among ids, so a step would be the end.
  const std::int64_t most = call.has("--id") ? limit : messages_per_request;
  Progress progress;
  while (true) {
    request["limit"] = std::min(limit - outcome.done, most);
    const Json answer = call.post(queue + "/redrive", request);
    outcome.add(answer);
    if (answer.at("next").is_null() || outcome.done >= limit) return;
    request["after"] = answer["next"];
    if (!call.has("--json")) progress.show(outcome.summary() + " so far");
  }
}

void redrive(Call& call) {
  const Target queue = call.queue(call["QUEUE"]);
  Json request{{"filter", filter_in(call)}};
  if (call.has("--id")) request["ids"] = call.all("--id");
  if (call.has("--target")) request["target"] = call["--target"];
  Outcome outcome{"moved"};
  try {
    move_in_steps(call, queue, std::move(request), outcome);
  } catch (const std::runtime_error& failure) {
    if (outcome.done == 0) throw;
    throw std::runtime_error(
        fmt::format("{}; in earlier requests: {}", failure.what(), outcome.summary()));
  }
  report_outcome(call, queue, outcome);
}

}  // namespace

Command messages_command() {
  return {"messages",
          "List a queue's messages, and why they died",
          {{"",
            "QUEUE",
            "List a queue's messages, and change nothing. With --json each is shown whole",
            browse,
            {filter_flag,
             {"--state", "STATE", "Only ready, unacknowledged, delayed or retrying ones"},
             {"--limit", "N", "How many at most (default: all)"},
             offset_flag,
             time_flag}}}};
}

Command delete_messages_command() {
  return {"delete-messages",
          "Delete chosen messages",
          {{"", "QUEUE ID...",
            "Delete messages by the ids that `leveret messages` shows; exit with 1 if one is "
            "skipped",
            delete_messages}}};
}

Command redrive_command() {
  return {"redrive",
          "Move dead letters back to their queues",
          {{"",
            "QUEUE",
            "Move dead letters back to the queues where they died; exit with 1 if one is skipped",
            redrive,
            {filter_flag,
             {"--id", "ID", "Only this message; repeat it for more", true},
             {"--limit", "N", "How many to move at most (default: all)"},
             {"--target", "QUEUE", "Move them to this queue, dead letters or not"}}}}};
}

}  // namespace ctl
