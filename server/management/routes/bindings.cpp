// Bindings, with those that the default exchange implies.

#include "server/catalog/topology_json.hpp"
#include "server/management/listing.hpp"
#include "server/management/local_client.hpp"
#include "server/management/reports.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/topology.hpp"
#include "server/management/views.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

using routing::BindingDefinition;
using routing::BindingFilter;
using routing::DestinationKind;
using routing::Inspector;
using routing::QueueReport;

BindingDefinition implicit_binding(const QueueReport& queue) {
  return {"", DestinationKind::queue, queue.definition.name, queue.definition.name};
}

void add_binding_row(const std::string& vhost, const BindingDefinition& binding,
                     std::vector<Row>& rows) {
  rows.push_back({{}, [=](Detail) { return binding_view(vhost, binding); }});
}

auto binding_slice(BindingFilter filter) {
  return [filter = std::move(filter)](const Inspector& inspector, routing::Bookmark& cursor) {
    return inspector.bindings(cursor, filter);
  };
}

// Those that the default exchange implies come first.
Response list_bindings(Call& call, const BindingFilter& filter) {
  const HostList hosts = call.hosts();
  std::vector<Source> sources;
  const bool to_queues = !filter.destination || filter.destination->first == DestinationKind::queue;
  if (to_queues && filter.source.value_or("").empty()) {
    const auto queues = [filter](const Inspector& inspector, routing::Bookmark& cursor) {
      if (!filter.destination) return inspector.queues(cursor);
      cursor.done = true;
      const auto queue = inspector.queue(filter.destination->second);
      return queue ? std::vector{*queue} : std::vector<QueueReport>{};
    };
    sources.push_back(
        rows_from(hosts, queues,
                  [](const std::string& vhost, const QueueReport& queue, std::vector<Row>& rows) {
                    add_binding_row(vhost, implicit_binding(queue), rows);
                  }));
  }
  sources.push_back(rows_from(hosts, binding_slice(filter), add_binding_row));
  return list(call, concatenation(std::move(sources)));
}

BindingFilter ends_in(const Call& call) {
  const std::string type = call["type"];
  if (type == "q")
    return {exchange_in(call, "source"), {{DestinationKind::queue, call["destination"]}}};
  if (type == "e")
    return {exchange_in(call, "source"),
            {{DestinationKind::exchange, exchange_in(call, "destination")}}};
  throw no_such_object();
}

BindingDefinition binding_in(const Call& call) {
  const BindingFilter ends = ends_in(call);
  std::optional<BindingDefinition> found;
  if (ends.source->empty() && ends.destination->first == DestinationKind::queue) {
    const BindingDefinition implicit =
        implicit_binding(existing(find_queue(call, ends.destination->second)));
    if (properties_key(implicit) == call["properties_key"]) found = implicit;
  }
  for_each_report(*call.host(), binding_slice(ends), [&](BindingDefinition&& binding) {
    if (properties_key(binding) == call["properties_key"]) found = std::move(binding);
  });
  return existing(std::move(found));
}

Response post_binding(Call& call) {
  const BindingFilter ends = ends_in(call);
  LocalClient client{call};
  declarable(call["destination"]);
  const auto binding =
      read_binding(*ends.source, ends.destination->first, ends.destination->second, call.body());
  call.refuse_misspelt_keys();
  if (binding.kind == DestinationKind::queue) {
    client.call(amqp::QueueBind{binding.destination, binding.source, binding.key, false,
                                binding.arguments});
  } else {
    client.call(amqp::ExchangeBind{binding.destination, binding.source, binding.key, false,
                                   binding.arguments});
  }
  return {.status = 201,
          .headers = {{"Location", percent_encode(binding.destination) + "/" +
                                       percent_encode(properties_key(binding))}}};
}

Response delete_binding(Call& call) {
  const BindingDefinition binding = binding_in(call);
  LocalClient client{call};
  if (binding.kind == DestinationKind::queue) {
    client.call(
        amqp::QueueUnbind{binding.destination, binding.source, binding.key, binding.arguments});
  } else {
    client.call(amqp::ExchangeUnbind{
        {binding.destination, binding.source, binding.key, false, binding.arguments}});
  }
  return no_content();
}

Response list_queue_bindings(Call& call) {
  existing(find_queue(call, call["queue"]));
  return list_bindings(call, {{}, {{DestinationKind::queue, call["queue"]}}});
}

Response list_exchange_bindings(Call& call) {
  const std::string name = exchange_in(call, "exchange");
  existing(find_exchange(call, name));
  if (call["end"] == "source") return list_bindings(call, {name, {}});
  if (call["end"] == "destination")
    return list_bindings(call, {{}, {{DestinationKind::exchange, name}}});
  throw no_such_object();
}

}  // namespace

Routes bindings_routes() {
  constexpr Role any = Role::management;
  const auto list_all_bindings = [](Call& call) { return list_bindings(call, {}); };
  return {{"GET", "queues/{vhost}/{queue}/bindings", any, list_queue_bindings},
          {"GET", "exchanges/{vhost}/{exchange}/bindings/{end}", any, list_exchange_bindings},
          {"GET", "bindings", any, list_all_bindings},
          {"GET", "bindings/{vhost}", any, list_all_bindings},
          {"GET", "bindings/{vhost}/e/{source}/{type}/{destination}", any,
           [](Call& call) { return list_bindings(call, ends_in(call)); }},
          {"POST", "bindings/{vhost}/e/{source}/{type}/{destination}", any, post_binding},
          {"GET", "bindings/{vhost}/e/{source}/{type}/{destination}/{properties_key}", any,
           [](Call& call) { return show(call, binding_view(call["vhost"], binding_in(call))); }},
          {"DELETE", "bindings/{vhost}/e/{source}/{type}/{destination}/{properties_key}", any,
           delete_binding}};
}

}  // namespace server::management
