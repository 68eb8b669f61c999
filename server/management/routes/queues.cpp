// Listing, declaring, purging and deleting queues.

#include "server/catalog/topology_json.hpp"
#include "server/management/listing.hpp"
#include "server/management/local_client.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/topology.hpp"
#include "server/management/views.hpp"

namespace server::management {
namespace {

using routing::Inspector;
using routing::QueueReport;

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
                                                 std::vector<Row>& rows) {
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
  const auto queue =
      read_queue(declarable(call["queue"]), call.body(), /*durable_by_default=*/false);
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

}  // namespace

Routes queues_routes() {
  constexpr Role any = Role::management;
  return {{"GET", "queues", any, list_queues},
          {"GET", "queues/detailed", any, list_queues},
          {"GET", "queues/{vhost}", any, list_queues},
          {"GET", "queues/{vhost}/{queue}", any, get_queue},
          {"PUT", "queues/{vhost}/{queue}", any, put_queue},
          {"DELETE", "queues/{vhost}/{queue}", any, delete_queue},
          {"DELETE", "queues/{vhost}/{queue}/contents", any, purge_queue}};
}

}  // namespace server::management
