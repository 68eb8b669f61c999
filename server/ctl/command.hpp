#pragma once

#include <span>
#include <string_view>
#include <vector>

// The commands that operate a running broker through its HTTP API.
namespace ctl {

class Call;

// The command line, without the program's name.
using Words = std::span<const char* const>;

struct Flag {
  std::string_view name;
  std::string_view placeholder;  // Empty for a switch.
  std::string_view help;
  bool repeats = false;
};

enum class Scope : bool { vhost, broker };

struct Action {
  std::string_view name;
  std::string_view operands;  // As in a usage line: "USER [TAG...]".
  std::string_view summary;
  void (*run)(Call&);
  std::vector<Flag> flags;
  Scope scope = Scope::vhost;
};

struct Command {
  std::string_view name;
  std::string_view summary;
  // The first is the default. If it has no name, the command takes no subcommand.
  std::vector<Action> actions;
  bool needs_login = true;
};

std::span<const Command> commands();

// The first word that is not a common flag or its value; empty if there is none.
std::string_view command_name_in(Words words);

// Throws std::invalid_argument for a wrong command line, and another exception if the broker
// cannot be reached or refuses. A message may quote the broker, so print it with harmless().
void run(const Command& command, Words words);

// Throws std::invalid_argument, which names the nearest of `known`.
[[noreturn]] void refuse_word(std::string_view kind, std::string_view word,
                              std::span<const std::string_view> known, std::string_view see);

}  // namespace ctl
