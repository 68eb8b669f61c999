// Publishing, getting and purging.

#include "server/ctl/commands/all.hpp"
#include "server/ctl/files.hpp"
#include "server/ctl/terminal.hpp"
#include "server/ctl/views.hpp"
#include "server/text.hpp"

namespace ctl {
namespace {

// In base64, and with its headers, it fits the 16 MiB that the API takes.
constexpr std::size_t largest_body = std::size_t{11} << 20U;
constexpr std::int64_t most_got = 100'000;

Json properties_in(const Call& call) {
  Json properties{{"delivery_mode", 2}};
  for (const std::string& setting : call.all("--property")) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) refuse("--property: expected KEY=VALUE");
    std::string key = setting.substr(0, equals);
    std::ranges::replace(key, '-', '_');
    if (key == "headers") refuse("--property: headers are set by --header");
    const std::string value = setting.substr(equals + 1);
    properties[key] = value;
    if (key != "delivery_mode" && key != "priority" && key != "timestamp") continue;
    const auto number = server::to_number<std::uint64_t>(value);
    if (!number) refuse("--property {}: expected a whole number", key);
    properties[key] = *number;
  }
  if (call.has("--header")) properties["headers"] = call.settings("--header");
  return properties;
}

void publish(Call& call) {
  call.refuse_both("BODY", "--file");
  const Target exchange = call.exchange(call["--exchange"]);
  const Json properties = properties_in(call);
  const std::string body =
      call.has("BODY") ? call["BODY"]
                       : read_input("the body", call.find("--file").value_or("-"), largest_body);
  const Json answer = call.post(exchange + "/publish", {{"routing_key", call["KEY"]},
                                                        {"properties", properties},
                                                        {"payload", server::to_base64(body)},
                                                        {"payload_encoding", "base64"}});
  if (answer.at("routed").get<bool>()) return call.report("published", exchange);
  if (call.has("--json")) call.report("unroutable", exchange);
  throw std::runtime_error(
      fmt::format("{}: a message with the key '{}' reaches no queue", exchange.name, call["KEY"]));
}

std::string text_of_message(Json message) {
  const std::string payload = message.at("payload");
  message.erase("payload");
  std::string text = details_of(message) + "\n";
  // The indent keeps a body from posing as the next message.
  for (const std::string_view line : server::split(payload, '\n')) {
    text += fmt::format("    {}\n", harmless(line));
  }
  return text;
}

void print_body(const Call& call, const Json& message) {
  const std::string payload = message.at("payload");
  const auto body =
      message.at("payload_encoding") == "base64" ? server::from_base64(payload) : payload;
  if (!body) throw call.not_the_api();
  print(*body);
}

void get(Call& call) {
  call.refuse_both("--raw", "--json");
  call.refuse_both("--raw", "--limit");
  const Target queue = call.queue(call["QUEUE"]);
  Json messages = call.post(
      queue + "/get", {{"count", call.integer("--limit", 1, most_got).value_or(1)},
                       {"ackmode", call.has("--take") ? "ack_requeue_false" : "ack_requeue_true"},
                       {"encoding", "auto"}});
  if (!messages.is_array()) throw call.not_the_api();
  for (Json& message : messages) make_properties_an_object(message);
  if (call.has("--json")) return print_json(messages);
  if (messages.empty()) {
    const std::string none = queue.name + ": no message is ready";
    // Printing nothing would pass for an empty body.
    if (call.has("--raw")) throw std::runtime_error(none);
    return warn(none);
  }
  if (call.has("--raw")) return print_body(call, messages.front());
  std::string_view gap;
  for (Json& message : messages) {
    print(fmt::format("{}{}", std::exchange(gap, "\n"), text_of_message(std::move(message))));
  }
}

}  // namespace

Command publish_command() {
  return {"publish",
          "Publish a message",
          {{"",
            "KEY [BODY]",
            "Publish a persistent message. Without --exchange, KEY is the name of a queue",
            publish,
            {{"--exchange", "NAME", "The exchange (default: the default exchange)"},
             {"--file", "FILE", "The body (default: BODY, or else standard input)"},
             {"--header", "KEY=VALUE", "A header; repeat it for more", true},
             {"--property", "KEY=VALUE", "Such as content_type or priority; repeat it for more",
              true}}}}};
}

Command get_command() {
  return {"get",
          "Look at a queue's first messages, or take them",
          {{"",
            "QUEUE",
            "Print a queue's first messages, and put them back",
            get,
            {{"--limit", "N", "How many at most (default 1)"},
             {"--take", "", "Remove them from the queue"},
             {"--raw", "", "Print only the first body, byte for byte"}}}}};
}

Command purge_command() {
  return {"purge",
          "Delete a queue's ready, delayed and retrying messages",
          {{"", "QUEUE", "Delete the messages of a queue that no consumer holds",
            [](Call& call) { call.remove(call.queue(call["QUEUE"]) + "/contents", "purged"); }}}};
}

}  // namespace ctl
