#include "server/management/call.hpp"

#include <algorithm>

#include "server/catalog/catalog.hpp"
#include "server/runtime/host_runner.hpp"
#include "server/runtime/hosts.hpp"
#include "server/text.hpp"

namespace server::management {

void throw_for(amqp::ReplyCode code, const std::string& detail) {
  using amqp::ReplyCode;
  switch (code) {
    case ReplyCode::access_refused:
    case ReplyCode::not_allowed: throw not_authorised("Access refused.");
    case ReplyCode::not_found: throw Refused{404, "not_found", detail};
    case ReplyCode::resource_error:
    case ReplyCode::connection_forced: throw Refused{503, "unavailable", detail};
    default: throw Invalid("{}", detail);
  }
}

void throw_in_full(amqp::ReplyCode code, const std::string& detail) {
  if (code == amqp::ReplyCode::access_refused) throw not_authorised(detail);
  throw_for(code, detail);
}

Parameters Parameters::of_query(std::string_view target) {
  Parameters query;
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return query;
  std::string text{target.substr(mark + 1)};
  std::ranges::replace(text, '+', ' ');
  for (const std::string_view pair : split(text, '&')) {
    if (pair.empty()) continue;
    const std::size_t equals = std::min(pair.find('='), pair.size());
    auto name = percent_decode(pair.substr(0, equals));
    auto value = percent_decode(pair.substr(std::min(equals + 1, pair.size())));
    if (!name || !value) throw Invalid("the query has a malformed percent-escape");
    query.add(std::move(*name), std::move(*value));
  }
  return query;
}

std::optional<std::string> Parameters::find(const std::string& name) const {
  const auto [first, last] = values_.equal_range(name);
  return first == last ? std::nullopt : std::optional{first->second};
}

std::vector<std::string> Parameters::all(const std::string& name) const {
  std::vector<std::string> found;
  for (auto [entry, last] = values_.equal_range(name); entry != last; ++entry)
    found.push_back(entry->second);
  return found;
}

std::vector<std::string> Parameters::names() const {
  std::vector<std::string> found;
  for (auto entry = values_.begin(); entry != values_.end();
       entry = values_.upper_bound(entry->first))
    found.push_back(entry->first);
  return found;
}

bool Parameters::is_true(const std::string& name) const {
  const std::string value = find(name).value_or("");
  if (value != "true" && value != "false" && !value.empty())
    throw Invalid("'{}': expected true or false, got '{:.100}'", name, amqp::to_valid_utf8(value));
  return value == "true";
}

Fields& Call::body() {
  constexpr std::size_t most_values = 200'000;
  if (fields_) return *fields_;
  try {
    parsed_ = trim(request.body).empty() ? Json::object() : parse_json(request.body, most_values);
  } catch (const NotJson&) {
    throw Invalid("not_json");
  }
  return fields_.emplace(parsed_);
}

void Call::refuse_misspelt_keys() const {
  if (fields_) fields_->refuse_misspelt();
}

bool Call::may_use(const std::string& vhost) const {
  return user.is(Role::administrator) ||
         broker.catalog.contains({Kind::permission, vhost, user.name});
}

std::shared_ptr<HostRunner> Call::host() const {
  auto found = broker.hosts.find((*this)["vhost"]);
  if (!found) {
    const bool writes = request.method == "PUT" || request.method == "POST";
    throw writes ? Refused{404, "not_found", "vhost_not_found"} : no_such_object();
  }
  if (!may_use(found->name())) throw not_authorised("User not authorised to access virtual host");
  return found;
}

HostList Call::hosts() const {
  if (path.find("vhost")) return {host()};
  HostList usable = broker.hosts.all();
  std::erase_if(usable, [this](const auto& one) { return !may_use(one->name()); });
  return usable;
}

HostList Call::monitored_hosts() const {
  if (!user.is(Role::monitoring)) return hosts();
  const auto named = path.find("vhost");
  if (!named) return broker.hosts.all();
  auto found = broker.hosts.find(*named);
  if (!found) throw no_such_object();
  return {std::move(found)};
}

Response json_response(const Json& value, int status) {
  return {status, "application/json", text_of(value)};
}

}  // namespace server::management
