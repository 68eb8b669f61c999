#include "server/catalog/blueprint.hpp"

#include <set>

#include "routing/exchange/exchange.hpp"
#include "routing/queue/queue_options.hpp"
#include "server/catalog/records.hpp"
#include "server/catalog/topology_json.hpp"

namespace server {
namespace {

using routing::DestinationKind;

constexpr std::size_t most_conflicts = 10'000;

// Thrown for a part that is valid, but that we cannot act on.
struct Unsupported : Invalid {
  using Invalid::Invalid;
};

std::string label_of(std::string_view section, std::size_t index, const Json& item) {
  std::string label = fmt::format("{}[{}]", section, index);
  for (const auto& [key, format] : {std::pair{"name", " '{:.255}'"},
                                    {"user", " of '{:.255}'"},
                                    {"source", " from '{:.255}'"},
                                    {"destination", " to '{:.255}'"},
                                    {"vhost", " in vhost '{:.255}'"}}) {
    if (const auto value = item.find(key); value != item.end() && value->is_string()) {
      label += fmt::format(fmt::runtime(format), value->get_ref<const std::string&>());
    }
  }
  return label;
}

// A client could not name it otherwise, since AMQP's methods drop line breaks.
std::string declarable_name(Fields& in) {
  std::string name = in.required_name("name");
  if (name.find_first_of("\r\n") != std::string::npos) throw Invalid("its name has a line break");
  return name;
}

class DefinitionsReader {
 public:
  DefinitionsReader(const Catalog& catalog, const std::optional<std::string>& vhost, Blueprint& out)
      : catalog_(catalog), only_vhost_(vhost), out_(out) {}

  void read(const Json& file) {
    Fields in{file, "a definitions file"};
    using Self = DefinitionsReader;
    read_section(in, "vhosts", &Self::read_vhost, Scope::node);
    read_section(in, "users", &Self::read_user, Scope::node);
    read_section(in, "permissions", &Self::read_permission, Scope::node);
    read_section(in, "topic_permissions", &Self::read_topic_permission, Scope::node);
    read_section(in, "global_parameters", &Self::read_global_parameter, Scope::node);
    read_section(in, "parameters", &Self::read_parameter, Scope::vhost);
    read_section(in, "policies", &Self::read_ordinary_policy, Scope::vhost);
    read_section(in, "exchanges", &Self::read_exchange, Scope::vhost);
    read_section(in, "queues", &Self::read_queue, Scope::vhost);
    read_section(in, "bindings", &Self::read_binding, Scope::vhost);
    // These say where the file came from.
    for (const auto* key : {"rabbit_version", "rabbitmq_version", "product_name", "product_version",
                            "rabbitmq_definition_format", "original_cluster_name",
                            "original_vhost_name", "explanation", "description", "metadata"}) {
      in.find(key);
    }
    attempt("the file", [&] {
      if (const Json& limits = in.object("limits"); only_vhost_ && !limits.empty())
        set_limits(*only_vhost_, limits);
      report_unread(in);
    });
  }

 private:
  enum class Scope : std::uint8_t { node, vhost };

  template <typename Work>
  void attempt(std::string label, Work work) {
    label_ = std::move(label);
    try {
      work();
    } catch (const Unsupported& reason) {
      skip(reason.what());
    } catch (const Invalid& mistake) {
      out_.conflicts.push_back(fmt::format("{}: {}", label_, mistake.what()));
    }
  }
  void skip(std::string_view what) { out_.skipped.push_back(fmt::format("{}: {}", label_, what)); }
  void report_unread(const Fields& in) {
    for (const std::string& key : in.unread()) skip(fmt::format("the unknown key '{:.100}'", key));
  }

  void read_section(Fields& file, std::string_view name,
                    void (DefinitionsReader::*read_item)(Fields&), Scope scope) {
    const Json* const items = file.find(name);
    if (items == nullptr) return;
    attempt(std::string{name}, [&] {
      if (!items->is_array()) throw Invalid("expected an array, got {}", items->type_name());
      if (scope == Scope::node && only_vhost_ && !items->empty()) {
        throw Unsupported("an import into one virtual host takes none of these");
      }
      for (std::size_t index = 0; const Json& item : *items) {
        if (out_.conflicts.size() >= most_conflicts)
          throw Invalid("not read further, after {} conflicts", most_conflicts);
        attempt(label_of(name, index++, item), [&] {
          Fields in{item, "it"};
          (this->*read_item)(in);
          report_unread(in);
        });
      }
    });
  }

  std::optional<Json> find(const RecordKey& key) const { return find_planned(out_, catalog_, key); }

  // A file may say a thing twice, but not in two ways.
  void put(const RecordKey& key, Json record) {
    if (!in_file_.insert(key).second && *out_.records.at(key) != record) {
      throw Invalid("it is in the file twice, with different settings");
    }
    out_.records[key] = std::move(record);
  }

  std::string vhost_of(Fields& in) const {
    in.find("vhost");
    if (only_vhost_) return *only_vhost_;
    std::string vhost = in.required_name("vhost");
    if (!out_.records.contains(vhost_key(vhost)) && !catalog_.contains(vhost_key(vhost))) {
      throw Invalid("Please create virtual host \"{}\" prior to importing definitions.", vhost);
    }
    return vhost;
  }

  RecordKey permission_key(Kind kind, Fields& in) const {
    RecordKey key{kind, vhost_of(in), in.required_name("user")};
    if (!find(user_key(key.name))) throw Invalid("there is no user '{}'", key.name);
    return key;
  }

  void set_limits(const std::string& vhost, const Json& limits) {
    out_.records[{Kind::vhost_limits, vhost}] = vhost_limits_record(vhost, limits);
  }

  void read_vhost(Fields& in) {
    const std::string name = in.required_name("name");
    put(vhost_key(name), vhost_record(name, in, find(vhost_key(name))));
    if (const Json& limits = in.object("limits"); !limits.empty()) set_limits(name, limits);
  }

  void read_user(Fields& in) {
    const std::string name = in.required_name("name");
    in.find("limits");
    put(user_key(name), user_record(name, in, find(user_key(name))));
  }

  void read_permission(Fields& in) {
    const RecordKey key = permission_key(Kind::permission, in);
    put(key, permission_record(key, in));
  }

  void read_topic_permission(Fields& in) {
    RecordKey key = permission_key(Kind::topic_permission, in);
    key.exchange = in.required_name("exchange");
    put(key, topic_permission_record(key, in));
  }

  void read_global_parameter(Fields& in) {
    const std::string name = in.required_name("name");
    put(global_key(name), global_parameter_record(name, in));
  }

  void read_parameter(Fields& in) {
    const std::string component = in.required_name("component");
    const RecordKey key{Kind::operator_policy, vhost_of(in), in.required_name("name")};
    if (component == "vhost-limits") {
      set_limits(key.vhost, in.object("value"));
    } else if (component == "operator_policy") {
      Fields value{in.object("value")};
      read_policy(key, value);
      report_unread(value);
    } else {
      throw Unsupported("Leveret has no component '{}'", component);
    }
  }

  void read_ordinary_policy(Fields& in) {
    read_policy({Kind::policy, vhost_of(in), in.required_name("name")}, in);
  }

  void read_policy(const RecordKey& key, Fields& in) {
    std::vector<std::string> left_out;
    Json record = policy_record(key, in, &left_out);
    for (const std::string& setting : left_out) {
      skip(fmt::format("the setting '{}', since Leveret has no such feature", setting));
    }
    if (record.at("definition").empty()) {
      throw Unsupported(
          "the whole policy, since no setting is left; one of lower priority may apply instead");
    }
    put(key, std::move(record));
  }

  [[noreturn]] void leave_out(const std::string& vhost, DestinationKind kind,
                              const std::string& name, std::string_view why) {
    left_out_.emplace(vhost, kind, name);
    throw Unsupported("{}", why);
  }

  void read_exchange(Fields& in) {
    const std::string vhost = vhost_of(in);
    auto exchange = server::read_exchange(declarable_name(in), in, /*durable_by_default=*/true);
    if (routing::is_built_in_exchange(exchange.name)) return;
    if (exchange.name.starts_with("amq.")) {
      leave_out(vhost, DestinationKind::exchange, exchange.name,
                "names that start with 'amq.' are reserved");
    }
    // The types of plugins.
    if (exchange.type.starts_with("x-") && !routing::is_exchange_type(exchange.type)) {
      leave_out(vhost, DestinationKind::exchange, exchange.name,
                fmt::format("Leveret has no exchange type '{}'", exchange.type));
    }
    out_.topologies[vhost].emplace_back(std::move(exchange));
  }

  void read_queue(Fields& in) {
    const std::string vhost = vhost_of(in);
    auto queue = server::read_queue(declarable_name(in), in, /*durable_by_default=*/true);
    if (queue.name.empty()) throw Invalid("a queue needs a name");
    if (queue.name.starts_with("amq.")) {
      leave_out(vhost, DestinationKind::queue, queue.name,
                "names that start with 'amq.' are reserved");
    }
    // RabbitMQ 3 has the type beside the arguments, and may have "undefined" among them.
    const auto type = in.name("type");
    const auto argument = queue.arguments.view().find("x-queue-type");
    if ((!argument && type) || (argument && argument->text() == "undefined")) {
      queue.arguments = amqp::overlay(
          queue.arguments.view(),
          amqp::FieldTable{}.add_text("x-queue-type", type.value_or("classic")).view());
    }
    routing::default_to(default_queue_type(find(vhost_key(vhost)).value()), queue);
    out_.topologies[vhost].emplace_back(std::move(queue));
  }

  void read_binding(Fields& in) {
    const std::string vhost = vhost_of(in);
    const std::string type = in.required_name("destination_type");
    if (type != "queue" && type != "exchange") {
      throw Invalid("'destination_type': expected queue or exchange, got '{}'", type);
    }
    auto binding =
        server::read_binding(in.required_name("source"),
                             type == "queue" ? DestinationKind::queue : DestinationKind::exchange,
                             in.required_name("destination"), in);
    const bool is_from_plugin = binding.source.starts_with("amq.rabbitmq.") &&
                                !routing::is_built_in_exchange(binding.source);
    if (is_from_plugin || left_out_.contains({vhost, DestinationKind::exchange, binding.source}) ||
        left_out_.contains({vhost, binding.kind, binding.destination})) {
      throw Unsupported("one of its ends is not imported");
    }
    out_.topologies[vhost].emplace_back(std::move(binding));
  }

  const Catalog& catalog_;
  const std::optional<std::string>& only_vhost_;
  Blueprint& out_;
  std::string label_;  // Of what is being read.
  std::set<RecordKey> in_file_;
  std::set<std::tuple<std::string, DestinationKind, std::string>> left_out_;
};

}  // namespace

void read_definitions(const Json& file, const Catalog& catalog,
                      const std::optional<std::string>& vhost, Blueprint& blueprint) {
  DefinitionsReader{catalog, vhost, blueprint}.read(file);
}

std::optional<Json> find_planned(const Blueprint& blueprint, const Catalog& catalog,
                                 const RecordKey& key) {
  const auto planned = blueprint.records.find(key);
  return planned == blueprint.records.end() ? catalog.find(key) : planned->second;
}

}  // namespace server
