#pragma once

#include "server/ctl/arguments.hpp"
#include "server/ctl/http_client.hpp"
#include "server/json.hpp"

namespace ctl {

using server::Json;

// Something in the API.
struct Target {
  std::string route;
  std::string name;  // For messages: "queue 'orders' in virtual host '/'".

  Target operator+(std::string_view more) const { return {route + std::string{more}, name}; }
};

// A name as one step of a route.
std::string step(std::string_view name);
// The same, with "" for the default exchange.
std::string exchange_step(std::string_view name);

// Strict, unlike server::text_of, which would alter a name that is not UTF-8.
std::string body_of(const Json& value);

// One run of a command: what it was given, and its way to the broker.
class Call : public Arguments {
 public:
  Call(Arguments arguments, Endpoint endpoint);

  // Each of these is in the virtual host of --vhost.
  Target in_vhost(std::string route, std::string_view what) const;
  Target queue(std::string_view name) const;
  Target exchange(std::string_view name) const;
  // `all`, or with --vhost `in_one`, whose {} stands for the virtual host.
  Target collection(std::string_view all, fmt::format_string<std::string> in_one) const;

  // The KEY=VALUE pairs and JSON objects given for `name`, as one object.
  Json settings(std::string_view name) const;

  // Returns any status.
  Reply try_send(Request request) const { return send(endpoint_, std::move(request)); }
  // Throws, with the broker's reason, unless it is a success.
  void check(const Reply& reply, const Target& target) const;
  // Null if it has no body.
  Json parse(const Reply& reply) const;
  std::runtime_error not_the_api() const;

  Json get(const Target& target) const { return ask("GET", target, {}); }
  Json post(const Target& target, const Json& body) const { return ask("POST", target, body); }

  // Each makes a change and reports it. put() reports `otherwise` if the target was there.
  void put(const Target& target, const Json& body, std::string_view otherwise = "updated") const;
  void remove(const Target& target, std::string_view result = "deleted") const;
  void report(std::string_view result, const Target& target) const;

 private:
  Json ask(std::string method, const Target& target, const Json& body) const;

  Endpoint endpoint_;
};

}  // namespace ctl
