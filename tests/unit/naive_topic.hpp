#pragma once

#include <span>
#include <string_view>
#include <vector>

// Topic matching as the specification words it, however slow.
namespace tests {

using Words = std::vector<std::string_view>;

inline Words words_of(std::string_view key) {
  Words words;
  for (std::size_t from = 0; !key.empty() && from <= key.size(); from += words.back().size() + 1) {
    words.push_back(key.substr(from, key.find('.', from) - from));
  }
  return words;
}

inline bool words_match(std::span<const std::string_view> pattern,
                        std::span<const std::string_view> key) {
  if (pattern.empty()) return key.empty();
  if (pattern[0] == "#") {
    return words_match(pattern.subspan(1), key) ||
           (!key.empty() && words_match(pattern, key.subspan(1)));
  }
  return !key.empty() && (pattern[0] == "*" || pattern[0] == key[0]) &&
         words_match(pattern.subspan(1), key.subspan(1));
}

inline bool topic_matches(std::string_view pattern, std::string_view key) {
  return words_match(words_of(pattern), words_of(key));
}

}  // namespace tests
