#include "tests/unit/simulation/letter.hpp"

#include <algorithm>
#include <ranges>

#include "tests/unit/requests.hpp"

namespace tests::simulation {
namespace {

// No two sectors are alike, in one body or in two.
std::string body_of(const Letter& letter) {
  constexpr std::size_t stride = 256;
  std::string body(letter.size, static_cast<char>(letter.id));
  for (std::size_t at = 0; at + sizeof letter.id <= body.size(); at += stride) {
    amqp::store(&body[at], letter.id + (at << 32U));
  }
  return body;
}

std::string describe(std::string_view queue, std::string_view reason, std::int64_t count) {
  return fmt::format(", {} {}x in {}", reason, count, queue);
}

}  // namespace

std::string Letter::identity() const {
  std::string text = std::to_string(id);
  for (auto death = deaths.rbegin(); death != deaths.rend(); ++death) {
    const auto is_alike = [&](const Death& other) {
      return other.queue == death->queue && other.reason == death->reason;
    };
    if (std::any_of(deaths.rbegin(), death, is_alike)) continue;
    text += describe(death->queue, death->reason, std::ranges::count_if(deaths, is_alike));
  }
  return text;
}

std::string identity_of(const amqp::Message& message) {
  std::string text = std::to_string(amqp::Reader{message.body()}.u64());
  const amqp::TableView headers = amqp::Properties::of(message.properties()).header_fields();
  for (const amqp::Field& field : headers.find("x-death").value_or(amqp::FieldValue{}).array()) {
    const amqp::TableView death = field.value.table();
    text += describe(death.find_text("queue").value_or(""), death.find_text("reason").value_or(""),
                     death.find_integer("count").value_or(0));
  }
  return text;
}

routing::Publish Letter::to_publish(bool mandatory) const {
  amqp::FieldTable all = headers;
  for (const auto& [name, keys] : {std::pair{"CC", &cc}, std::pair{"BCC", &bcc}}) {
    amqp::FieldArray array;
    for (const std::string& one : *keys) array.add_text({}, one);
    if (!keys->empty()) all.add_array(name, array.view());
  }
  using std::chrono::milliseconds;
  if (traits.delay > routing::Duration{})
    all.add_integer("x-deliver-after", traits.delay / milliseconds{1});
  if (traits.deliver_at > routing::WallTime{}) {
    all.add_integer("x-deliver-at", traits.deliver_at.time_since_epoch() / milliseconds{1});
  }
  return publish({exchange, key, mandatory}, body_of(*this), traits, all.view());
}

void check_content(const amqp::Message& message, const Letter& letter) {
  const auto properties = amqp::Properties::of(message.properties());
  expect(message.body() == body_of(letter), "message {} is garbled", letter.id);
  expect(message.exchange() == letter.exchange && message.routing_key() == letter.key,
         "message {} has another address", letter.id);
  expect(properties.persistent() == letter.traits.persistent &&
             properties.priority.value_or(0) == letter.traits.priority &&
             properties.expiration.has_value() == (letter.traits.ttl != routing::forever) &&
             !properties.header_fields().find("BCC"),
         "message {} has other properties", letter.id);
}

}  // namespace tests::simulation
