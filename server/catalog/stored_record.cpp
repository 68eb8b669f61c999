#include "server/catalog/stored_record.hpp"

#include <array>

#include "server/catalog/records.hpp"

namespace server {
namespace {

using Type = bool (Json::*)() const noexcept;

// Stricter than Fields, which takes a number in a string, or a list with commas.
class StoredRecord {
 public:
  StoredRecord(const RecordKey& key, const Json& record) : key_(key), in_(record, "its record") {}

  void check() {
    read_members();
    // Some readers tell a record's kind by the members that it has.
    if (!in_.unread().empty()) throw Invalid("it has a member that its kind does not");
  }

 private:
  void read_members() {
    switch (key_.kind) {
      case Kind::vhost:
        key_is({"name", "", ""});
        texts({"description", "default_queue_type"});
        tags();
        return host_id();
      case Kind::user:
        key_is({"", "name", ""});
        access::adopt_hash(in_.required_text("password_hash"),
                           in_.required_text("hashing_algorithm"));
        tags();
        return limits("limits");
      case Kind::permission:
        key_is({"vhost", "user", ""});
        return texts({"configure", "write", "read"});
      case Kind::topic_permission:
        key_is({"vhost", "user", "exchange"});
        return texts({"write", "read"});
      case Kind::policy:
      case Kind::operator_policy: key_is({"vhost", "name", ""}); return policy();
      case Kind::vhost_limits: key_is({"vhost", "", ""}); return limits("value");
      case Kind::global_parameter:
        key_is({"", "name", ""});
        global_parameter_record(key_.name, in_);
        return;
      case Kind::internal: return key_.name == import_key().name ? texts({"file"}) : host_id();
    }
    throw Invalid("its kind is unknown");
  }

  const Json& member(std::string_view name, Type type) {
    const Json& value = in_.required(name);
    if (!(value.*type)()) throw Invalid("its '{}' has the wrong type", name);
    return value;
  }

  // The members that repeat the key's three parts; empty for a part that has no use.
  void key_is(const std::array<std::string_view, 3>& names) {
    const auto part = [&](std::string_view name) {
      return name.empty() ? "" : in_.required_text(name);
    };
    if (key_ != RecordKey{key_.kind, part(names[0]), part(names[1]), part(names[2])}) {
      throw Invalid("it is under another's key");
    }
  }

  void texts(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) member(name, &Json::is_string);
  }

  void tags() {
    member("tags", &Json::is_array);
    in_.list("tags");
  }

  void host_id() {
    member("id", &Json::is_number_integer);
    in_.integer("id", 1, UINT32_MAX);
  }

  void limits(std::string_view name) {
    const Json& stored = member(name, &Json::is_object);
    if (checked_limits(key_.kind, stored) != stored) throw Invalid("a limit is not a number");
  }

  void policy() {
    texts({"pattern", "apply-to"});
    member("priority", &Json::is_number_integer);
    checked_definition(member("definition", &Json::is_object), nullptr);
  }

  const RecordKey& key_;
  Fields in_;
};

}  // namespace

void check_stored_record(const RecordKey& key, const Json& record) {
  StoredRecord{key, record}.check();
}

}  // namespace server
