// Listing, declaring and deleting exchanges.

#include "server/catalog/topology_json.hpp"
#include "server/management/listing.hpp"
#include "server/management/local_client.hpp"
#include "server/management/routes/all.hpp"
#include "server/management/topology.hpp"
#include "server/management/views.hpp"

namespace server::management {
namespace {

using routing::Inspector;

Response list_exchanges(Call& call) {
  return list(call, rows_from(call.hosts(), &Inspector::exchanges,
                              [](const std::string& vhost, const routing::ExchangeReport& exchange,
                                 std::vector<Row>& rows) {
                                rows.push_back({exchange.definition.name, [=](Detail) {
                                                  return exchange_view(vhost, exchange);
                                                }});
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

}  // namespace

Routes exchanges_routes() {
  constexpr Role any = Role::management;
  return {{"GET", "exchanges", any, list_exchanges},
          {"GET", "exchanges/{vhost}", any, list_exchanges},
          {"GET", "exchanges/{vhost}/{exchange}", any, get_exchange},
          {"PUT", "exchanges/{vhost}/{exchange}", any, put_exchange},
          {"DELETE", "exchanges/{vhost}/{exchange}", any, delete_exchange}};
}

}  // namespace server::management
