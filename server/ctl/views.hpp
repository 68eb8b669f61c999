#pragma once

#include "server/ctl/call.hpp"
#include "server/ctl/command.hpp"

// The API's objects, as tables or as JSON.
namespace ctl {

// A value on one line, not yet harmless.
std::string cell(const Json& value);

// In ASCII, which no terminal takes for a command.
std::string ascii_json(const Json& value);
void print_json(const Json& value);

// The API gives a message with no properties an empty array, as RabbitMQ does.
void make_properties_an_object(Json& message);

// One line for each value, under its dotted path.
std::string details_of(const Json& object);
void show(const Call& call, const Json& object);

// The flags that list() reads, after `others`.
std::vector<Flag> list_flags(std::vector<Flag> others = {});
// Asks for `columns` only: dotted paths with commas, each with an optional ":heading".
void list(const Call& call, const Target& target, std::string_view columns);

}  // namespace ctl
