#include "server/cli/setting_sources.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "server/cli/files.hpp"
#include "server/text.hpp"

namespace server::cli {
namespace {

using Text = std::string_view;
using Names = std::vector<Text>;

constexpr Text variable_prefix = "LEVERET_";

std::string name_for(Text written) {
  std::string name{written};
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string variable_for(Text name) {
  std::string variable{variable_prefix};
  for (const char c : name) variable += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return variable;
}

// Kubernetes sets LEVERET_METRICS_PORT=tcp://10.0.0.5:15692 for a service named leveret-metrics.
bool is_service_link(Text variable, Text value) {
  return variable.ends_with("_PORT") && value.starts_with("tcp://");
}

void add_variable(GivenSettings& given, Text name, const std::string& variable) {
  if (const char* const text = std::getenv(variable.c_str());
      text != nullptr && *text != '\0' && !is_service_link(variable, text)) {
    given.try_emplace(std::string{name}, Given{text, variable});
  }
}

// Others are let be: Kubernetes, for one, sets many for a service named leveret.
void refuse_misspelt_variables(const Names& names) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const Text variable = split(*entry, '=').front();
    if (!variable.starts_with(variable_prefix)) continue;
    if (is_service_link(variable, split(*entry, '=').back())) continue;
    const std::string name = lower_case(name_for(variable.substr(variable_prefix.size())));
    if (const Text meant = nearest(name, names); is_misspelling(name, meant)) {
      throw std::invalid_argument(
          fmt::format("unknown variable {}; the nearest is {}", variable, variable_for(meant)));
    }
  }
}

std::string config_text(const std::string& path) {
  std::string text = read_file("config file", path, routing::mib);
  if (text.find('\0') != std::string::npos) {
    throw std::invalid_argument(fmt::format("config file {} must be UTF-8 text", path));
  }
  constexpr Text byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  // An old Mac ends its lines with CR alone.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

// CLI11's reader is not used, since it cuts a password at any '#', even within quotes.
Text value_after_name(Text rest, const std::string& source) {
  const auto refuse = [&](Text expected) {
    return std::invalid_argument(fmt::format("{}: expected {}", source, expected));
  };
  if (!trim(rest).starts_with('=')) throw refuse("'=' after it");
  rest.remove_prefix(rest.find('=') + 1);
  if (const Text quoted = trim(rest); quoted.starts_with('"') || quoted.starts_with('\'')) {
    const std::size_t end = quoted.find(quoted.front(), 1);
    if (end == Text::npos) throw refuse("a closing quote");
    const Text after = trim(quoted.substr(end + 1));
    if (!after.empty() && !after.starts_with('#')) throw refuse("nothing after the closing quote");
    return quoted.substr(1, end - 1);
  }
  const Text value = trim(rest.substr(0, std::min(rest.find(" #"), rest.find("\t#"))));
  if (value.empty()) throw refuse("a value; one that is empty or starts with '#' needs quotes");
  return value;
}

void add_config(GivenSettings& given, const Names& names, const std::string& path) {
  const std::string text = config_text(path);
  GivenSettings in_file;
  for (std::size_t number = 0; const Text untrimmed : split(text, '\n')) {
    ++number;
    const Text line = trim(untrimmed);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    // It comes with text that is copied from a web page, and cannot be seen.
    if (line.substr(0, line.find_first_of("\"'#")).find("\xC2\xA0") != Text::npos) {
      throw std::invalid_argument(
          fmt::format("line {} of {} has a no-break space; use a plain one", number, path));
    }
    const Text word = line.substr(0, line.find_first_of(" \t:="));
    const std::string name = name_for(word);
    if (const Text meant = nearest(name, names); meant != name) {
      // Such a line may be a stray password, and so is not quoted.
      if (line.find('=') == Text::npos && !is_misspelling(name, meant)) {
        throw std::invalid_argument(
            fmt::format("line {} of {}: expected NAME = VALUE", number, path));
      }
      throw std::invalid_argument(
          fmt::format("unknown setting '{}' in {}; the nearest is '{}'", word, path, meant));
    }
    const std::string source = fmt::format("{} in {}", name, path);
    const Given value{std::string{value_after_name(line.substr(word.size()), source)}, source};
    if (!in_file.try_emplace(name, value).second) {
      throw std::invalid_argument(fmt::format("{} is set more than once", source));
    }
  }
  given.merge(in_file);
}

[[noreturn]] void refuse_extra(Text argument, const Names& names) {
  const Text flag = split(argument, '=').front();
  const Text name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
  const Text meant = nearest(name, names);
  // Anything else may be a part of a password that lacks its quotes.
  if (flag.starts_with("--") ||
      (flag.starts_with('-') && (name == meant || is_misspelling(name, meant)))) {
    throw std::invalid_argument(fmt::format("unknown flag {}; the nearest is --{}", flag, meant));
  }
  throw std::invalid_argument("an argument belongs to no flag; see leveret serve --help");
}

// Empty if it has printed the help.
std::optional<GivenSettings> parse_flags(std::span<const Setting> settings, const Names& names,
                                         int argc, const char* const* argv) {
  CLI::App app{"Runs the broker.", "leveret serve"};
  app.footer(
      "Each flag is also a variable (LEVERET_DATA_DIR) and a line in the config file\n"
      "(data-dir = /var/lib/leveret). A flag overrides a variable, and that the file.");
  app.allow_extras();
  std::map<Text, CLI::Option*> options;
  for (const Setting& setting : settings) {
    const std::string flag = fmt::format("--{}", setting.name);
    const std::string help = setting.standard.empty()
                                 ? std::string{setting.help}
                                 : fmt::format("{} (default {})", setting.help, setting.standard);
    options[setting.name] =
        setting.placeholder.empty()
            ? app.add_flag(flag, help)
            : app.add_option(flag, help)->type_name(std::string{setting.placeholder})->take_last();
  }
  options["config"] =
      app.add_option("--config", "A file of settings")->type_name("FILE")->take_last();

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return std::nullopt;
  } catch (const CLI::Error& mistake) {
    throw std::invalid_argument(fmt::format("{}; see leveret serve --help", mistake.what()));
  }
  if (const auto extras = app.remaining(); !extras.empty()) refuse_extra(extras.front(), names);
  GivenSettings given;
  for (const auto& [name, option] : options) {
    if (!option->empty())
      given[std::string{name}] = {option->results().back(), fmt::format("--{}", name)};
  }
  return given;
}

}  // namespace

std::optional<GivenSettings> gather_settings(std::span<const Setting> settings, int argc,
                                             const char* const* argv) {
  Names in_file(settings.size());
  std::ranges::transform(settings, in_file.begin(), &Setting::name);
  Names names = in_file;
  names.emplace_back("config");

  auto given = parse_flags(settings, names, argc, argv);
  if (!given) return std::nullopt;
  refuse_misspelt_variables(names);
  for (const Text name : names) add_variable(*given, name, variable_for(name));
  for (const Setting& setting : settings)
    add_variable(*given, setting.name, std::string{setting.rabbitmq_variable});
  if (const auto config = given->find("config"); config != given->end())
    add_config(*given, in_file, config->second.text);
  return given;
}

}  // namespace server::cli
