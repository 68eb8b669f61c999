#include "server/catalog/records.hpp"

#include <algorithm>
#include <array>

#include "server/text.hpp"

namespace server {
namespace {

using namespace std::string_view_literals;
using routing::PolicyTarget;

constexpr std::size_t most_tags = 32;
constexpr std::size_t longest_description = 4096;

// Of classic mirroring, clustering and plugins.
constexpr std::array foreign_policy_keys{"federation-upstream"sv,
                                         "federation-upstream-set"sv,
                                         "ha-mode"sv,
                                         "ha-params"sv,
                                         "ha-promote-on-failure"sv,
                                         "ha-promote-on-shutdown"sv,
                                         "ha-sync-batch-size"sv,
                                         "ha-sync-mode"sv,
                                         "max-in-memory-bytes"sv,
                                         "max-in-memory-length"sv,
                                         "queue-master-locator"sv,
                                         "routing-key"sv,
                                         "shards-per-node"sv,
                                         "target-group-size"sv};

void require_name(std::string_view what, const std::string& name) {
  if (name.empty()) throw Invalid("{} needs a name", what);
  check_name(fmt::format("the name of {}", what), name);
}

std::optional<std::vector<std::string>> tags_in(Fields& in) {
  auto tags = in.list("tags");
  if (!tags) return std::nullopt;
  if (tags->size() > most_tags) throw Invalid("more than {} tags", most_tags);
  for (std::string& tag : *tags) tag = std::string{trim(tag)};
  std::erase(*tags, "");
  for (const std::string& tag : *tags) check_name("a tag", tag);
  return tags;
}

void read_vhost_metadata(Fields& in, Json& record) {
  if (const auto description = in.text("description")) {
    if (description->size() > longest_description) {
      throw Invalid("'description' is longer than {} bytes", longest_description);
    }
    record["description"] = *description;
  }
  if (const auto tags = tags_in(in)) record["tags"] = *tags;
  // RabbitMQ 3 writes "undefined" for a type that was never set.
  if (const auto type = in.name("default_queue_type");
      type && *type != "undefined" && !type->empty()) {
    if (!routing::queue_type_named(*type)) {
      throw Invalid("'default_queue_type': expected classic, quorum or stream, got '{}'", *type);
    }
    record["default_queue_type"] = *type;
  }
}

routing::Pattern compile(std::string_view text) {
  auto pattern = routing::Pattern::compile(text);
  if (!pattern) throw Invalid("{}", pattern.error().detail);
  return std::move(*pattern);
}

// The value stands for itself, whatever characters it has.
void fill_in(std::string& pattern, std::string_view placeholder, std::string_view value) {
  std::string literal;
  for (const char c : value) {
    if (std::ispunct(static_cast<unsigned char>(c)) != 0) literal += '\\';
    literal += c;
  }
  for (auto at = pattern.find(placeholder);
       at != std::string::npos && pattern.size() <= routing::Pattern::longest;
       at = pattern.find(placeholder, at + literal.size())) {
    pattern.replace(at, placeholder.size(), literal);
  }
}

Json with_patterns(Json record, Fields& in, std::initializer_list<std::string_view> rights) {
  for (const std::string_view right : rights) {
    record[right] = in.required_text(right);
    permission_pattern(record, right);
  }
  return record;
}

std::vector<PolicyTarget> targets_of(std::string_view apply_to) {
  using enum PolicyTarget;
  if (apply_to == "all") return {classic_queue, quorum_queue, stream, exchange};
  if (apply_to == "queues") return {classic_queue, quorum_queue, stream};
  if (apply_to == "classic_queues") return {classic_queue};
  if (apply_to == "quorum_queues") return {quorum_queue};
  if (apply_to == "exchanges") return {exchange};
  if (apply_to == "streams") return {stream};
  throw Invalid(
      "'apply-to': expected all, queues, classic_queues, quorum_queues, streams or exchanges, got "
      "'{}'",
      apply_to);
}

}  // namespace

Json checked_definition(const Json& given, std::vector<std::string>* left_out) {
  if (given.empty()) throw Invalid("no policy provided");
  const std::vector<std::string_view> known = routing::policy_keys();
  Json definition = given;
  const amqp::FieldTable settings = to_table(given);
  for (const auto& [key, value] : settings.view()) {
    if (std::ranges::find(known, key) != known.end()) {
      if (const auto failure = routing::check_policy_setting(key, value))
        throw Invalid("{}", failure->detail);
      continue;
    }
    const std::string_view meant = nearest(key, known);
    // A file may have any plugin's settings, so there only a near miss is a mistake.
    if (left_out != nullptr && !is_misspelling(key, meant)) {
      left_out->emplace_back(key);
      definition.erase(key);
    } else if (left_out == nullptr &&
               std::ranges::find(foreign_policy_keys, key) != foreign_policy_keys.end()) {
      throw Invalid("'{}' is not a recognised policy setting: Leveret has no such feature", key);
    } else {
      throw Invalid("'{}' is not a recognised policy setting; the nearest is '{}'", key, meant);
    }
  }
  if (definition.contains("hash-header") && definition.contains("hash-property")) {
    throw Invalid("expected hash-header or hash-property, not both");
  }
  return definition;
}

routing::QueueType default_queue_type(const Json& vhost) {
  return routing::queue_type_named(vhost.at("default_queue_type").get<std::string>())
      .value_or(routing::QueueType::classic);
}

Json vhost_record(const std::string& name, Fields& in, const std::optional<Json>& previous) {
  require_name("a virtual host", name);
  Json record = previous.value_or(Json{{"name", name},
                                       {"description", ""},
                                       {"tags", Json::array()},
                                       {"default_queue_type", "classic"}});
  Fields metadata{in.object("metadata")};
  read_vhost_metadata(metadata, record);
  metadata.refuse_misspelt();
  read_vhost_metadata(in, record);
  return record;
}

Json user_record(const std::string& name, Fields& in, const std::optional<Json>& previous) {
  const auto tags = tags_in(in);
  if (!tags) throw Invalid("tags_not_present");
  const auto password = in.text("password");
  auto hash = in.text("password_hash");
  auto algorithm = in.text("hashing_algorithm");
  if (algorithm == "") algorithm.reset();
  // Typed clients send both, with one empty.
  const bool has_password = password && !password->empty();
  if (has_password && hash && !hash->empty()) {
    throw Invalid("both_password_and_password_hash_are_provided");
  }
  const bool keeps_limits = previous && in.find("limits") == nullptr;
  return user_record(name,
                     has_password
                         ? access::hash_password(
                               *password, algorithm.value_or(std::string{access::default_hashing}))
                         : access::adopt_hash(hash.value_or(""), algorithm),
                     *tags, keeps_limits ? previous->at("limits") : in.object("limits"));
}

Json user_record(const std::string& name, const access::PasswordHash& password,
                 const std::vector<std::string>& tags, const Json& limits) {
  require_name("a user", name);
  return {{"name", name},
          {"password_hash", password.hash},
          {"hashing_algorithm", password.algorithm},
          {"tags", tags},
          {"limits", checked_limits(Kind::user, limits)}};
}

Json permission_record(const RecordKey& key, Fields& in) {
  return with_patterns({{"user", key.name}, {"vhost", key.vhost}}, in,
                       {"configure", "write", "read"});
}

Json full_permission_record(const RecordKey& key) {
  return {{"user", key.name},
          {"vhost", key.vhost},
          {"configure", ".*"},
          {"write", ".*"},
          {"read", ".*"}};
}

Json topic_permission_record(const RecordKey& key, Fields& in) {
  return with_patterns({{"user", key.name}, {"vhost", key.vhost}, {"exchange", key.exchange}}, in,
                       {"write", "read"});
}

Json policy_record(const RecordKey& key, Fields& in, std::vector<std::string>* left_out) {
  require_name("a policy", key.name);
  Json record{{"vhost", key.vhost},
              {"name", key.name},
              {"pattern", in.required_text("pattern")},
              {"apply-to", in.name("apply-to").value_or("all")},
              {"priority", in.integer("priority").value_or(0)}};
  in.required("definition");
  record["definition"] = checked_definition(in.object("definition"), left_out);
  compile_policy(record);
  return record;
}

Json global_parameter_record(const std::string& name, Fields& in) {
  require_name("a parameter", name);
  if (name == "cluster_name" || name == "internal_cluster_id") in.required_name("value");
  return {{"name", name}, {"value", in.required("value")}};
}

Json checked_limits(Kind owner, const Json& limits) {
  constexpr std::array all{"max-connections"sv, "max-queues"sv, "max-channels"sv};
  const auto known = std::span{all}.first(owner == Kind::user ? 3 : 2);
  Fields in{limits, "the limits"};
  Json checked = Json::object();
  for (const auto& [name, value] : limits.items()) {
    if (std::ranges::find(known, name) == known.end()) {
      throw Invalid("unknown limit '{:.100}'; the nearest is '{}'", name, nearest(name, known));
    }
    in.required(name);
    checked[name] = *in.integer(name);
  }
  return checked;
}

routing::Pattern permission_pattern(const Json& record, std::string_view right) {
  auto text = record.at(right).get<std::string>();
  if (text.empty()) return {};
  if (record.contains("exchange")) {
    fill_in(text, "{username}", record.at("user").get<std::string>());
    fill_in(text, "{vhost}", record.at("vhost").get<std::string>());
  }
  return compile(text);
}

routing::PolicyRef compile_policy(const Json& record) {
  return std::make_shared<const routing::Policy>(routing::Policy{
      record.at("name").get<std::string>(), compile(record.at("pattern").get<std::string>()),
      targets_of(record.at("apply-to").get<std::string>()),
      record.at("priority").get<std::int64_t>(), to_table(record.at("definition"))});
}

}  // namespace server
