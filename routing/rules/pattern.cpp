#include "routing/rules/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <set>

#include "amqp/wire.hpp"

namespace routing {
namespace {

// About a millisecond. PCRE2's own limit starts again at each position in the name, so the steps
// are counted in a callout.
constexpr std::size_t most_steps = 100'000;
// Each step may keep a copy of every capturing group, and the thread keeps that memory.
constexpr std::uint32_t most_memory_kib = 1024;
// On a run this long, three nested wildcards pass and four do not.
constexpr std::size_t probe_length = 48;

PCRE2_SPTR units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

struct Workspace {
  Workspace() {
    const auto count = [](pcre2_callout_block* /*block*/, void* so_far) {
      return ++*static_cast<std::size_t*>(so_far) > most_steps ? PCRE2_ERROR_CALLOUT : 0;
    };
    pcre2_set_callout(limits.get(), count, &steps);
    pcre2_set_heap_limit(limits.get(), most_memory_kib);
  }

  std::size_t steps = 0;

  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data{
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits{
      pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

bool runs_away(const Pattern& pattern, std::string_view text) {
  std::set<char> characters{'a', 'A', '0', ' '};
  characters.insert(text.begin(), text.end());
  for (const char c : characters) {
    if (!pattern.try_match(std::string(probe_length, c) + "\n\x01")) return true;
  }
  return false;
}

amqp::Error invalid(std::string_view text, std::string_view why) {
  return amqp::error(amqp::ReplyCode::precondition_failed,
                     "invalid regular expression '{:.100}': {}", amqp::to_valid_utf8(text), why);
}

}  // namespace

amqp::Result<Pattern> Pattern::compile(std::string_view text) {
  Pattern pattern;
  if (text.empty() || text == ".*") {
    pattern.matches_everything_ = true;
    return pattern;
  }
  if (text.size() > longest) return invalid(text, fmt::format("longer than {} bytes", longest));

  int failure = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* const code =
      pcre2_compile(units(text), text.size(), PCRE2_AUTO_CALLOUT, &failure, &offset, nullptr);
  if (code == nullptr) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(failure, message.data(), message.size());
    return invalid(text,
                   fmt::format("{} at offset {}", reinterpret_cast<char*>(message.data()), offset));
  }
  pattern.code_ = std::shared_ptr<pcre2_code>{code, pcre2_code_free};
  if (runs_away(pattern, text)) return invalid(text, "it backtracks too much");
  return pattern;
}

std::optional<bool> Pattern::try_match(std::string_view name, std::size_t* steps) const {
  if (!code_) return matches_everything_;
  thread_local Workspace workspace;
  workspace.steps = 0;
  const int outcome = pcre2_match(static_cast<pcre2_code*>(code_.get()), units(name), name.size(),
                                  0, 0, workspace.data.get(), workspace.limits.get());
  if (steps != nullptr) *steps += workspace.steps;
  if (outcome < 0 && outcome != PCRE2_ERROR_NOMATCH) return std::nullopt;
  return outcome >= 0;
}

}  // namespace routing
