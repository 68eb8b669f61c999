#include "server/ctl/call.hpp"

#include "server/ctl/terminal.hpp"
#include "server/ctl/views.hpp"
#include "server/text.hpp"

namespace ctl {
namespace {

// What is not JSON is a string, so that few values need quotes.
Json value_of(std::string_view text) {
  try {
    return server::parse_json(text);
  } catch (const server::Invalid&) {
    return text;
  }
}

std::string reason_in(const Json& refusal) {
  if (!refusal.is_object() || !refusal.contains("reason")) return {};
  std::string reason{server::trim(cell(refusal["reason"]))};
  if (const std::size_t gap = reason.find("\n\n"); gap != std::string::npos) {
    reason.replace(gap, 2, ": ");
  }
  return reason;
}

}  // namespace

std::string step(std::string_view name) {
  // It would be another route, and might delete more than was meant.
  if (name.empty()) refuse("a name cannot be empty");
  // Spelt plainly, these mean something else to a proxy or to the API.
  if (name == "." || name == ".." || name == "detailed" || name == "without-permissions") {
    return fmt::format("%{:X}{}", static_cast<int>(name.front()), name.substr(1));
  }
  return server::percent_encode(name);
}

std::string exchange_step(std::string_view name) {
  return name.empty() ? "amq.default" : step(name);
}

std::string body_of(const Json& value) {
  try {
    return value.is_null() ? "" : value.dump();
  } catch (const Json::type_error&) {
    refuse("all but a message's body must be UTF-8");
  }
}

Call::Call(Arguments arguments, Endpoint endpoint)
    : Arguments(std::move(arguments)), endpoint_(std::move(endpoint)) {}

Target Call::in_vhost(std::string route, std::string_view what) const {
  return {std::move(route), fmt::format("{} in virtual host '{}'", what, vhost())};
}

Target Call::queue(std::string_view name) const {
  return in_vhost(fmt::format("queues/{}/{}", step(vhost()), step(name)),
                  fmt::format("queue '{}'", name));
}

Target Call::exchange(std::string_view name) const {
  return in_vhost(fmt::format("exchanges/{}/{}", step(vhost()), exchange_step(name)),
                  name.empty() ? "the default exchange" : fmt::format("exchange '{}'", name));
}

Target Call::collection(std::string_view all, fmt::format_string<std::string> in_one) const {
  if (!has("--vhost")) return {std::string{all}, std::string{all}};
  return in_vhost(fmt::format(in_one, step(vhost())), all);
}

Json Call::settings(std::string_view name) const {
  Json object = Json::object();
  for (const std::string& setting : all(name)) {
    const std::size_t equals = setting.find('=');
    if (const Json whole = value_of(setting); whole.is_object()) {
      object.update(whole);
    } else if (equals == 0 || equals == std::string::npos || setting.starts_with('{')) {
      refuse("{}: expected KEY=VALUE or a JSON object", name);
    } else {
      object[setting.substr(0, equals)] = value_of(setting.substr(equals + 1));
    }
  }
  return object;
}

void Call::check(const Reply& reply, const Target& target) const {
  if (reply.status / 100 == 2) return;
  std::string reason = reason_in(value_of(reply.body));
  if (reply.status == 401 && (reason.empty() || reason == "Not_Authorized")) {
    throw std::runtime_error(
        fmt::format("{} refused the login of user '{}' (HTTP 401)", endpoint_.url, endpoint_.user));
  }
  if (reason.empty()) reason = fmt::format("refused by {}", endpoint_.url);
  throw std::runtime_error(fmt::format("{}: {} (HTTP {})", target.name, reason, reply.status));
}

Json Call::parse(const Reply& reply) const {
  if (reply.body.empty() && reply.status != 200) return {};
  try {
    return server::parse_json(reply.body);
  } catch (const server::NotJson&) {
    throw not_the_api();
  } catch (const server::Invalid&) {
    // A message's headers may be as deep as that limit, and lie within the answer.
    return Json::parse(reply.body, [this](int depth, Json::parse_event_t, Json&) {
      if (depth > 2 * server::max_json_depth) throw not_the_api();
      return true;
    });
  }
}

std::runtime_error Call::not_the_api() const {
  return std::runtime_error(fmt::format("{} does not answer as the management API", endpoint_.url));
}

Json Call::ask(std::string method, const Target& target, const Json& body) const {
  const Reply reply = try_send({std::move(method), target.route, body_of(body)});
  check(reply, target);
  return parse(reply);
}

void Call::put(const Target& target, const Json& body, std::string_view otherwise) const {
  const Reply reply = try_send({"PUT", target.route, body_of(body)});
  check(reply, target);
  if (reply.status == 200) throw not_the_api();
  report(reply.status == 201 ? "created" : otherwise, target);
}

void Call::remove(const Target& target, std::string_view result) const {
  const Reply reply = try_send({"DELETE", target.route, {}, (*this)["--reason"]});
  check(reply, target);
  if (reply.status == 200) throw not_the_api();
  report(result, target);
}

void Call::report(std::string_view result, const Target& target) const {
  if (has("--json")) return print_json({{"result", result}});
  print(harmless(fmt::format("{}: {}", target.name, result)) + "\n");
}

}  // namespace ctl
