// Queues, exchanges and bindings.

#include "server/catalog/topology_json.hpp"
#include "server/management/listing.hpp"
#include "server/management/local_client.hpp"
#include "server/management/views.hpp"
#include "server/text.hpp"

namespace server::management {
namespace {

using routing::BindingDefinition;
using routing::BindingFilter;
using routing::DestinationKind;
using routing::Inspector;
using routing::QueueReport;
using Rows = std::vector<Row>;

std::string exchange_in(const Call& call, const std::string& parameter) {
  return call[parameter] == "amq.default" ? "" : call[parameter];
}

std::optional<QueueReport> find_queue(const Call& call, const std::string& name) {
  return call.host()->inspect([&](const Inspector& inspector) { return inspector.queue(name); });
}

std::optional<routing::ExchangeReport> find_exchange(const Call& call, const std::string& name) {
  return call.host()->inspect([&](const Inspector& inspector) { return inspector.exchange(name); });
}

template <typename Report>
Report existing(std::optional<Report> report) {
  if (!report) throw no_such_object();
  return std::move(*report);
}

// AMQP would drop a line break, and take an empty name for a wish to be given one.
std::string declarable(const std::string& name) {
  if (name.empty() || name.find_first_of("\r\n") != std::string::npos) {
    throw Invalid("a name cannot be empty, or have a line break");
  }
  return name;
}

// How much of a queue the query asks for.
class QueueForm {
 public:
  explicit QueueForm(const Call& call)
      : has_stats_(!call.query.is_true("disable_stats")),
        has_totals_(call.query.is_true("enable_queue_totals")) {}

  Json render(const std::string& vhost, const QueueReport& queue, Detail detail) const {
    if (has_stats_)
      return detail == Detail::brief ? queue_summary(vhost, queue) : queue_view(vhost, queue);
    Json object = queue_settings(vhost, queue);
    if (!has_totals_) return object;
    const Json summary = queue_summary(vhost, queue);
    for (const auto* key : {"messages", "messages_ready", "messages_unacknowledged"})
      object[key] = summary[key];
    return object;
  }

 private:
  bool has_stats_;
  bool has_totals_;
};

Response list_queues(Call& call) {
  return list(call,
              rows_from(call.hosts(), &Inspector::queues,
                        [form = QueueForm{call}](const std::string& vhost, QueueReport&& report,
                                                 Rows& rows) {
                          std::string name = report.definition.name;
                          rows.push_back({std::move(name),
                                          [form, vhost, queue = std::move(report)](Detail detail) {
                                            return form.render(vhost, queue, detail);
                                          }});
                        }));
}

Response get_queue(Call& call) {
  const std::string name = call["queue"];
  auto [queue, consumers] = call.host()->inspect([&](const Inspector& inspector) {
    return std::pair{inspector.queue(name), inspector.consumers_of(name)};
  });
  Json object = QueueForm{call}.render(call["vhost"], existing(std::move(queue)), Detail::full);
  object["consumer_details"] = Json::array();
  object["exclusive_consumer_tag"] = object["single_active_consumer_tag"] = nullptr;
  for (const routing::ConsumerReport& consumer : consumers) {
    object["consumer_details"].push_back(consumer_view(call["vhost"], consumer));
    if (consumer.exclusive) object["exclusive_consumer_tag"] = consumer.tag;
    if (consumer.competes && consumer.active && object["type"] != "stream") {
      object["single_active_consumer_tag"] = consumer.tag;
    }
  }
  return show(call, object);
}

Response put_queue(Call& call) {
  const bool existed = find_queue(call, call["queue"]).has_value();
  auto queue = read_queue(declarable(call["queue"]), call.body(), /*durable_by_default=*/false);
  if (call.body().flag("exclusive", false))
    throw Invalid("an exclusive queue needs an AMQP connection to own it");
  call.refuse_misspelt_keys();
  LocalClient{call}.call(amqp::QueueDeclare{.queue = queue.name,
                                            .durable = queue.durable,
                                            .auto_delete = queue.auto_delete,
                                            .arguments = queue.arguments});
  return created_unless(existed);
}

Response delete_queue(Call& call) {
  existing(find_queue(call, call["queue"]));
  LocalClient{call}.call(amqp::QueueDelete{call["queue"], call.query.is_true("if-unused"),
                                           call.query.is_true("if-empty")});
  return no_content();
}

Response purge_queue(Call& call) {
  existing(find_queue(call, call["queue"]));
  LocalClient{call}.call(amqp::QueuePurge{call["queue"]});
  return no_content();
}

Response list_exchanges(Call& call) {
  return list(
      call,
      rows_from(call.hosts(), &Inspector::exchanges,
                [](const std::string& vhost, const routing::ExchangeReport& exchange, Rows& rows) {
                  rows.push_back({exchange.definition.name,
                                  [=](Detail) { return exchange_view(vhost, exchange); }});
                }));
}

Response get_exchange(Call& call) {
  return show(call, exchange_view(call["vhost"],
                                  existing(find_exchange(call, exchange_in(call, "exchange")))));
}

Response put_exchange(Call& call) {
  const bool existed = find_exchange(call, exchange_in(call, "exchange")).has_value();
  auto exchange =
      read_exchange(declarable(call["exchange"]), call.body(), /*durable_by_default=*/false);
  call.refuse_misspelt_keys();
  LocalClient{call}.call(amqp::ExchangeDeclare{.exchange = exchange.name,
                                               .type = exchange.type,
                                               .durable = exchange.durable,
                                               .auto_delete = exchange.auto_delete,
                                               .internal = exchange.internal,
                                               .arguments = exchange.arguments});
  return created_unless(existed);
}

Response delete_exchange(Call& call) {
  const std::string name = exchange_in(call, "exchange");
  existing(find_exchange(call, name));
  LocalClient{call}.call(amqp::ExchangeDelete{name, call.query.is_true("if-unused")});
  return no_content();
}

BindingDefinition implicit_binding(const QueueReport& queue) {
  return {"", DestinationKind::queue, queue.definition.name, queue.definition.name};
}

void add_binding_row(const std::string& vhost, const BindingDefinition& binding, Rows& rows) {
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
    sources.push_back(rows_from(hosts, queues,
                                [](const std::string& vhost, const QueueReport& queue, Rows& rows) {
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

Routes topology_routes() {
  constexpr Role any = Role::management;
  const auto list_all_bindings = [](Call& call) { return list_bindings(call, {}); };
  return {{"GET", "queues", any, list_queues},
          {"GET", "queues/detailed", any, list_queues},
          {"GET", "queues/{vhost}", any, list_queues},
          {"GET", "queues/{vhost}/{queue}", any, get_queue},
          {"PUT", "queues/{vhost}/{queue}", any, put_queue},
          {"DELETE", "queues/{vhost}/{queue}", any, delete_queue},
          {"DELETE", "queues/{vhost}/{queue}/contents", any, purge_queue},
          {"GET", "queues/{vhost}/{queue}/bindings", any, list_queue_bindings},
          {"GET", "exchanges", any, list_exchanges},
          {"GET", "exchanges/{vhost}", any, list_exchanges},
          {"GET", "exchanges/{vhost}/{exchange}", any, get_exchange},
          {"PUT", "exchanges/{vhost}/{exchange}", any, put_exchange},
          {"DELETE", "exchanges/{vhost}/{exchange}", any, delete_exchange},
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
