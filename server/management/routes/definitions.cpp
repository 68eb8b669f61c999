// Export and import.

#include <set>

#include "routing/exchange/exchange.hpp"
#include "server/catalog/bootstrap.hpp"
#include "server/catalog/lookups.hpp"
#include "server/catalog/topology_json.hpp"
#include "server/http/multipart.hpp"
#include "server/identity.hpp"
#include "server/management/records.hpp"
#include "server/management/reports.hpp"
#include "server/management/routes/all.hpp"

namespace server::management {
namespace {

using routing::Inspector;

// One array of the file, as text, since that takes a fraction of the memory.
class Section {
 public:
  explicit Section(bool names_vhosts) : names_vhosts_(names_vhosts) {}

  void add(Json item) {
    if (!names_vhosts_) item.erase("vhost");
    text_.append(text_.empty() ? "\n" : ",\n").append(text_of(item));
  }
  void add(Json item, const std::string& vhost) {
    item["vhost"] = vhost;
    add(std::move(item));
  }
  const std::string& text() const { return text_; }

 private:
  bool names_vhosts_;
  std::string text_;
};

// A binding is left out unless both its ends are in, so a topology that changes meanwhile still
// gives a file that imports.
void export_topology(HostRunner& host, Section& exchanges, Section& queues, Section& bindings) {
  using routing::DestinationKind;
  std::set<std::pair<DestinationKind, std::string>> ends;
  for_each_report(host, &Inspector::exchanges, [&](const routing::ExchangeReport& exchange) {
    ends.emplace(DestinationKind::exchange, exchange.definition.name);
    if (!routing::is_built_in_exchange(exchange.definition.name))
      exchanges.add(to_json(exchange.definition), host.name());
  });
  for_each_report(host, &Inspector::queues, [&](const routing::QueueReport& queue) {
    if (queue.exclusive) return;
    ends.emplace(DestinationKind::queue, queue.definition.name);
    queues.add(to_json(queue.definition), host.name());
  });
  for_each_report(
      host,
      [](const Inspector& inspector, routing::Bookmark& cursor) {
        return inspector.bindings(cursor, {});
      },
      [&](const routing::BindingDefinition& binding) {
        if (ends.contains({DestinationKind::exchange, binding.source}) &&
            ends.contains({binding.kind, binding.destination})) {
          bindings.add(to_json(binding), host.name());
        }
      });
}

Response export_definitions(Call& call) {
  const Catalog& catalog = call.broker.catalog;
  const auto vhost = call.path.find("vhost");
  const HostList hosts = call.hosts();
  std::map<std::string_view, Section> sections;
  const auto section = [&](std::string_view name) -> Section& {
    return sections.try_emplace(name, !vhost).first->second;
  };
  const auto add_records = [&](std::string_view name, Kind kind, Json (*form)(Json) = nullptr) {
    Section& target = section(name);
    for (Json& record : catalog.list(kind, vhost))
      target.add(form == nullptr ? std::move(record) : form(std::move(record)));
  };

  Json head{{"rabbit_version", rabbitmq_version},
            {"rabbitmq_version", rabbitmq_version},
            {"product_name", product_name},
            {"product_version", product_version},
            {"rabbitmq_definition_format", vhost ? "single_virtual_host" : "cluster"}};
  if (vhost) {
    head["original_vhost_name"] = *vhost;
    head["explanation"] = fmt::format("Definitions of virtual host '{}'", *vhost);
  } else {
    head["original_cluster_name"] = cluster_name(catalog);
    head["explanation"] = fmt::format("Definitions of cluster '{}'", cluster_name(catalog));
    add_records("users", Kind::user);
    add_records("vhosts", Kind::vhost, vhost_settings);
    add_records("permissions", Kind::permission);
    add_records("topic_permissions", Kind::topic_permission);
    add_records("global_parameters", Kind::global_parameter);
  }
  add_records("parameters", Kind::operator_policy, as_parameter);
  add_records("parameters", Kind::vhost_limits, as_parameter);
  add_records("policies", Kind::policy);
  Section& exchanges = section("exchanges");
  Section& queues = section("queues");
  Section& bindings = section("bindings");
  for (const auto& host : hosts) export_topology(*host, exchanges, queues, bindings);

  std::string file = text_of(head);
  file.pop_back();
  for (const auto& [name, items] : sections)
    file += fmt::format(",\n\"{}\":[{}]", name, items.text());
  return {200, "application/json", file + "}\n"};
}

Response import_definitions(Call& call) {
  const auto vhost = call.path.find("vhost");
  std::optional<Json> file{std::in_place,
                           parse_json(http::uploaded_file(call.request), most_definition_values)};
  const Blueprint result = call.broker.administration.import([&](Blueprint& blueprint) {
    if (vhost) call.host();
    read_definitions(*file, call.broker.catalog, vhost, blueprint);
    file.reset();
  });
  if (!result.conflicts.empty()) {
    return json_response({{"error", "bad_request"},
                          {"reason", "Nothing was imported: " + summary_of_conflicts(result)},
                          {"conflicts", result.conflicts}},
                         400);
  }
  log_skipped(result, fmt::format("definitions from user '{}'", call.user.name));
  return result.skipped.empty() ? no_content() : json_response({{"skipped", result.skipped}});
}

}  // namespace

Routes definitions_routes() {
  constexpr Role admin = Role::administrator;
  return {{"GET", "definitions", admin, export_definitions},
          {"GET", "definitions/{vhost}", admin, export_definitions},
          {"POST", "definitions", admin, import_definitions, largest_definitions},
          {"POST", "definitions/{vhost}", admin, import_definitions, largest_definitions}};
}

}  // namespace server::management
