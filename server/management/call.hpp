#pragma once

#include <memory>

#include "server/access/user.hpp"
#include "server/http/message.hpp"
#include "server/json.hpp"
#include "server/management/broker.hpp"

namespace server {
class HostRunner;
}

namespace server::management {

using access::Role;
using http::Response;
using HostList = std::vector<std::shared_ptr<HostRunner>>;

// Ends a call with that answer. Invalid does too, with 400.
struct Refused : std::runtime_error {
  Refused(int code, std::string_view name, const std::string& reason)
      : std::runtime_error(reason), status(code), error(name) {}

  int status;
  std::string_view error;
};

inline Refused no_such_object() { return {404, "Object Not Found", "Not Found"}; }
inline Refused not_authorised(const std::string& reason) { return {401, "not_authorised", reason}; }

// For a virtual host's refusal. `detail` is without the name of the code.
[[noreturn]] void throw_for(amqp::ReplyCode code, const std::string& detail);
// For routes that RabbitMQ lacks, which need not be as terse: it names a missing permission.
[[noreturn]] void throw_in_full(amqp::ReplyCode code, const std::string& detail);

// Decoded names and values, from a path or a query.
class Parameters {
 public:
  // Throws Invalid.
  static Parameters of_query(std::string_view target);

  void add(std::string name, std::string value) {
    values_.emplace(std::move(name), std::move(value));
  }
  std::optional<std::string> find(const std::string& name) const;
  std::vector<std::string> all(const std::string& name) const;
  std::vector<std::string> names() const;
  // Throws Invalid unless it is true, false, empty or absent.
  bool is_true(const std::string& name) const;

 private:
  std::multimap<std::string, std::string> values_;
};

// One request, from a user who may use its route.
class Call {
 public:
  Call(Broker& node, const http::Request& asked, access::User caller, Parameters from_path)
      : broker(node),
        request(asked),
        user(std::move(caller)),
        path(std::move(from_path)),
        query(Parameters::of_query(asked.target)) {}

  // Requires: the route has that parameter.
  std::string operator[](const std::string& name) const { return path.find(name).value(); }
  // An empty body is an empty object.
  Fields& body();
  // Call it once the body is read, before acting on it. Other unknown keys pass, since tools send
  // back what they got.
  void refuse_misspelt_keys() const;

  // The virtual host that the path names, if it exists and the user may use it.
  std::shared_ptr<HostRunner> host() const;
  // That one if the path names any; otherwise all that the user may use.
  HostList hosts() const;
  // The same, but whoever monitors sees all.
  HostList monitored_hosts() const;
  bool may_use(const std::string& vhost) const;

  Broker& broker;
  const http::Request& request;
  const access::User user;
  const Parameters path;
  const Parameters query;

 private:
  Json parsed_;
  std::optional<Fields> fields_;
};

Response json_response(const Json& value, int status = 200);
inline Response no_content() { return {204}; }
inline Response created_unless(bool existed) { return {existed ? 204 : 201}; }

struct Route {
  std::string_view method;
  std::string_view pattern;  // A segment in braces is a parameter.
  std::optional<Role> role;  // With none, it needs no login.
  std::function<Response(Call&)> handle;
  std::size_t largest_body = routing::mib;
  std::optional<http::Workers> workers;  // With none, the method decides.
};
using Routes = std::vector<Route>;

}  // namespace server::management
