#include "tests/fuzz/json_mutation.hpp"

#include <array>

#include "server/json.hpp"

namespace tests::fuzz {
namespace {

using server::Json;

constexpr std::array odd_values{"null",
                                "true",
                                "false",
                                "[]",
                                "{}",
                                R"("")",
                                R"("\u0000")",
                                "-1",
                                "0",
                                "1",
                                "2",
                                "256",
                                "0.5",
                                "-0.0",
                                "1e308",
                                "1e19",
                                "315360000001",
                                "9223372036854775807",
                                "-9223372036854775808",
                                "18446744073709551615"};

struct Part {
  std::string key;  // Of the nearest object member that holds it.
  Json* value;
};

void gather(Json& value, const std::string& key, std::vector<Part>& parts) {
  parts.push_back({key, &value});
  if (!value.is_structured()) return;
  for (auto item = value.begin(); item != value.end(); ++item) {
    gather(*item, value.is_object() ? item.key() : key, parts);
  }
}

std::vector<Part> parts_of(Json& value) {
  std::vector<Part> parts;
  gather(value, "", parts);
  return parts;
}

// What stood under the same key, and has the same type, is likeliest to fit.
void graft(const Part& part, std::vector<Part> offers, Dice& dice) {
  std::vector<Part> alike = offers;
  std::erase_if(alike, [&](const Part& offer) {
    return offer.key != part.key || offer.value->type() != part.value->type();
  });
  const bool fits = !alike.empty() && dice() % 8 != 0;
  const Part& offer = any_of(fits ? alike : offers, dice);
  Json& value = *part.value;
  if (value.is_object() && fits) {
    value.update(*offer.value);
  } else if (value.is_object()) {
    value[offer.key] = *offer.value;
  } else if (value.is_array() && fits) {
    value.insert(value.end(), offer.value->begin(), offer.value->end());
  } else {
    value = *offer.value;
  }
}

void alter(Json& value, Dice& dice) {
  if (value.is_string()) {
    value = mutate_bytes(value.get<std::string>());
  } else if (!value.is_structured() || value.empty()) {
    value = Json::parse(any_of(odd_values, dice));
  } else {
    const auto item = std::next(value.begin(), static_cast<std::ptrdiff_t>(dice() % value.size()));
    const bool renames = value.is_object() && dice() % 2 == 0;
    const std::string key = renames ? mutate_bytes(item.key()) : "";
    Json removed = std::move(*item);
    value.erase(item);
    if (renames) value[key] = std::move(removed);
  }
}

// Towards the limits on length and depth, which single steps would seldom reach.
void enlarge(Json& value, Dice& dice) {
  if (value.is_string()) {
    value.get_ref<std::string&>().resize(amqp::max_short_string - 1 + dice() % 3, 'a');
    return;
  }
  for (auto depth = server::max_json_depth - dice() % 8; depth > 0; --depth) {
    value = Json::array({std::move(value)});
  }
}

}  // namespace

std::string mutate_json(std::string_view text, const Inputs& donors, Dice& dice) {
  Json file = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (file.is_discarded()) return mutate_bytes(std::string{text});
  const std::vector<Part> parts = parts_of(file);
  const Part& part = any_of(parts, dice);
  if (const auto roll = dice() % 32; roll < 15) {
    Json donor = roll < 3 ? file : Json::parse(any_of(donors, dice));
    graft(part, parts_of(donor), dice);
  } else if (roll < 28) {
    alter(*part.value, dice);
  } else if (roll < 31) {
    *part.value = Json::parse(any_of(odd_values, dice));
  } else {
    enlarge(*part.value, dice);
  }
  return server::text_of(file);
}

}  // namespace tests::fuzz
