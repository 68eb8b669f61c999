// Queues, exchanges and bindings.

#include "server/ctl/commands/all.hpp"
#include "server/ctl/terminal.hpp"
#include "server/ctl/views.hpp"

namespace ctl {
namespace {

constexpr Flag argument{"--arg", "KEY=VALUE", "An argument; repeat it for more", true};
constexpr Flag transient{"--transient", "", "Do not keep it over a restart"};
constexpr Flag auto_delete{"--auto-delete", "", "Delete it when its last use ends"};

Json declaration(const Call& call) {
  return {{"durable", !call.has("--transient")},
          {"auto_delete", call.has("--auto-delete")},
          {"arguments", call.settings("--arg")}};
}

void delete_if_allowed(const Call& call, const Target& target) {
  call.remove(target + fmt::format("?if-empty={}&if-unused={}", call.has("--if-empty"),
                                   call.has("--if-unused")));
}

void list_queues(Call& call) {
  // The broker has these keys at hand, without describing each queue in full.
  list(call, call.collection("queues", "queues/{}"),
       "vhost,name,type,messages,messages_ready:ready,messages_unacknowledged:unacked,"
       "messages_delayed:delayed,messages_retrying:retrying,"
       "messages_deduplicated:deduplicated,consumers,oldest_message_age_seconds:oldest");
}

void declare_queue(Call& call) {
  Json body = declaration(call);
  if (const auto type = call.find("--type")) {
    if (!body["arguments"].emplace("x-queue-type", *type).second) {
      refuse("expected --type or x-queue-type, not both");
    }
  }
  call.put(call.queue(call["QUEUE"]), body, "unchanged");
}

void list_consumers(Call& call) {
  list(call, call.collection("consumers", "consumers/{}"),
       "queue.vhost:vhost,queue.name:queue,consumer_tag:tag,channel_details.name:channel,"
       "ack_required:acks,prefetch_count:prefetch,active");
}

void list_exchanges(Call& call) {
  list(call, call.collection("exchanges", "exchanges/{}"),
       "vhost,name,type,durable,auto_delete,internal,arguments,policy");
}

void declare_exchange(Call& call) {
  Json body = declaration(call);
  body["type"] = call.find("--type").value_or("direct");
  body["internal"] = call.has("--internal");
  call.put(call.exchange(call["EXCHANGE"]), body, "unchanged");
}

void try_route(Call& call) {
  const Json route = call.post(
      call.exchange(call["EXCHANGE"]) + "/route",
      {{"routing_key", call["KEY"]}, {"properties", {{"headers", call.settings("--header")}}}});
  if (call.has("--json")) return print_json(route);
  for (const Json& queue : route.at("queues")) print(harmless(cell(queue)) + "\n");
}

Target bindings_between(const Call& call, const std::string& source,
                        const std::string& destination) {
  const bool to_exchange = call.has("--to-exchange");
  return call.in_vhost(
      fmt::format("bindings/{}/e/{}/{}/{}", step(call.vhost()), exchange_step(source),
                  to_exchange ? 'e' : 'q', step(destination)),
      fmt::format("binding from '{}' to {} '{}'", source, to_exchange ? "exchange" : "queue",
                  destination));
}

Target listed_bindings(const Call& call) {
  const auto source = call.find("--source");
  const auto queue = call.find("--queue");
  if (source && queue) return bindings_between(call, *source, *queue);
  if (source) return call.exchange(*source) + "/bindings/source";
  if (queue) return call.queue(*queue) + "/bindings";
  return call.collection("bindings", "bindings/{}");
}

void list_bindings(Call& call) {
  list(call, listed_bindings(call),
       "vhost,source,destination,destination_type:type,routing_key:key,arguments");
}

void add_binding(Call& call) {
  const Target between = bindings_between(call, call["SOURCE"], call["DESTINATION"]);
  const Json body{{"routing_key", call["KEY"]}, {"arguments", call.settings("--arg")}};
  if (!call.post(between, body).is_null()) throw call.not_the_api();
  call.report("added", between);
}

void delete_binding(Call& call) {
  const Target between = bindings_between(call, call["SOURCE"], call["DESTINATION"]);
  const Json arguments = call.settings("--arg");
  for (const Json& binding : call.get(between)) {
    if (binding.at("routing_key") == call["KEY"] && binding.at("arguments") == arguments) {
      return call.remove(between + "/" + step(binding.at("properties_key").get<std::string>()));
    }
  }
  throw std::runtime_error(
      fmt::format("{}: none has the key '{}' and these arguments", between.name, call["KEY"]));
}

}  // namespace

Command queues_command() {
  return {"queues",
          "List, show, declare and delete queues and streams",
          {{"list", "", "List queues, with the age of the oldest message in seconds", list_queues,
            list_flags()},
           {"show", "QUEUE", "Show all about a queue",
            [](Call& call) { show(call, call.get(call.queue(call["QUEUE"]))); }},
           {"declare",
            "QUEUE",
            "Declare a queue, durable by default",
            declare_queue,
            {{"--type", "TYPE", "classic, quorum or stream (default: the virtual host's)"},
             transient,
             auto_delete,
             argument}},
           {"delete",
            "QUEUE",
            "Delete a queue and its messages",
            [](Call& call) { delete_if_allowed(call, call.queue(call["QUEUE"])); },
            {{"--if-empty", "", "Only if it has no messages"},
             {"--if-unused", "", "Only if it has no consumers"}}},
           {"consumers", "", "List consumers", list_consumers, list_flags()}}};
}

Command exchanges_command() {
  return {"exchanges",
          "List, show, declare and delete exchanges; try a routing key",
          {{"list", "", "List exchanges", list_exchanges, list_flags()},
           {"show", "EXCHANGE", "Show all about an exchange",
            [](Call& call) { show(call, call.get(call.exchange(call["EXCHANGE"]))); }},
           {"declare",
            "EXCHANGE",
            "Declare an exchange, durable by default",
            declare_exchange,
            {{"--type", "TYPE",
              "direct (default), fanout, topic, headers, x-consistent-hash or x-delayed-message"},
             {"--internal", "", "Take messages only from other exchanges"},
             transient,
             auto_delete,
             argument}},
           {"delete",
            "EXCHANGE",
            "Delete an exchange and its bindings",
            [](Call& call) { delete_if_allowed(call, call.exchange(call["EXCHANGE"])); },
            {{"--if-unused", "", "Only if it is the source of no binding"}}},
           {"route",
            "EXCHANGE KEY",
            "Name the queues that would get a message",
            try_route,
            {{"--header", "KEY=VALUE", "A header of that message; repeat it for more", true}}}}};
}

Command bindings_command() {
  constexpr std::string_view operands = "SOURCE DESTINATION [KEY]";
  const std::vector<Flag> flags{{"--to-exchange", "", "The destination is an exchange"}, argument};
  return {"bindings",
          "List, add and delete bindings",
          {{"list", "", "List bindings", list_bindings,
            list_flags({{"--source", "EXCHANGE", "Only those from this exchange"},
                        {"--queue", "QUEUE", "Only those to this queue"}})},
           {"add", operands, "Bind a queue or an exchange to an exchange", add_binding, flags},
           {"delete", operands, "Delete the binding with this key and these arguments",
            delete_binding, flags}}};
}

}  // namespace ctl
