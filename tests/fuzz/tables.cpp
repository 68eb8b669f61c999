// The input is read as a field table, as a message's properties, and as text.

#include "amqp/properties.hpp"
#include "routing/intake.hpp"
#include "server/json.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/target.hpp"

namespace tests::fuzz {
namespace {

using amqp::FieldTable;
using amqp::TableView;

// Copies field by field, and so leaves out what is malformed or nested too deep.
template <bool Named>
amqp::FieldList<Named> copy_of(amqp::FieldRange<Named> fields, int depth) {
  amqp::FieldList<Named> copy;
  for (const auto& [name, value] : fields) {
    if (value.type != 'F' && value.type != 'A') {
      copy.add(name, value);
    } else if (depth < amqp::max_table_depth) {
      value.type == 'F' ? copy.add_table(name, copy_of(value.table(), depth + 1).view())
                        : copy.add_array(name, copy_of(value.array(), depth + 1).view());
    }
  }
  return copy;
}

void check_refusal(const amqp::Error& refusal) {
  const std::string text = refusal.reply_text();
  expect(text.size() <= amqp::max_short_string && amqp::is_utf8(text), "a reply text is malformed");
}

std::string comparable(TableView table) {
  return amqp::FieldValue{'F', table.encoded()}.comparable();
}

void check_json(TableView table) {
  const std::string text = server::text_of(server::to_json(table));
  const FieldTable back = server::to_table(server::parse_json(text));
  expect(!amqp::validate_table(back.view().encoded()), "a table from JSON is malformed");
  expect(server::text_of(server::to_json(back.view())) == text, "{} changes as a table", text);
}

void check_table(TableView table) {
  const amqp::MaybeError refusal = amqp::validate_table(table.encoded());
  const bool is_sound = copy_of(table, 1) == FieldTable{table};
  expect(is_sound != refusal.has_value(), "validation and reading disagree");
  if (refusal) {
    check_refusal(*refusal);
    return;
  }
  for (const auto& [name, value] : table) {
    expect(table.find(name).has_value(), "a field is not found by its name");
    expect(value.text() || !value.describe().empty(), "a value has no description");
  }
  const FieldTable sorted = amqp::sorted_by_name(table);
  expect(sorted.view().encoded().size() == table.encoded().size(), "sorting has lost a field");
  expect(amqp::sorted_by_name(sorted.view()) == sorted, "sorting twice gives another order");
  expect(comparable(sorted.view()) == comparable(table), "the order of fields counts");
  expect(amqp::overlay(table, sorted.view()) == sorted, "an overlay keeps what it should replace");
  check_json(table);
}

void check_intake(std::string_view encoded, amqp::Properties given) {
  routing::PublishDraft draft;
  if (const auto refusal = routing::draft_publish({}, {0, encoded}, "guest", draft)) {
    expect(!refusal->closes_connection(), "sound properties close the connection");
    check_refusal(*refusal);
    return;
  }
  const FieldTable blind_copies = FieldTable{}.add("BCC", {});
  const FieldTable masked = amqp::overlay(given.header_fields(), blind_copies.view());
  std::string_view visible = masked.view().encoded();
  visible.remove_suffix(blind_copies.view().encoded().size());
  if (given.headers) given.headers = TableView{visible};
  expect(draft.publish.message->properties() == given.encode(), "more than BCC has changed");
  expect(!amqp::validate_table(draft.publish.message->notes()), "the notes are malformed");
}

void check_properties(std::string_view encoded) {
  amqp::Properties properties;
  if (const auto refusal = properties.decode(encoded)) {
    check_refusal(*refusal);
    return;
  }
  expect(properties.encode() == encoded, "properties change in a round trip");
  expect(amqp::Properties::of(encoded).encode() == encoded, "of() and decode() disagree");
  check_intake(encoded, properties);
}

// The JSON library has a reader of UTF-8 that owes nothing to ours.
void check_utf8(std::string_view text) {
  const server::Json value = text;
  const bool is_utf8 =
      value.dump(-1, ' ', false, server::Json::error_handler_t::ignore) == server::text_of(value);
  expect(amqp::is_utf8(text) == is_utf8, "two readers of UTF-8 disagree");
  expect(amqp::is_utf8(amqp::to_valid_utf8(text)), "mended text is not UTF-8");
}

void run_tables(std::string_view input) {
  check_table(TableView{input});
  check_properties(input);
  check_utf8(input.substr(0, 16));
}

Inputs seeds_of_tables() {
  FieldTable deepest;
  for (int depth = 1; depth < amqp::max_table_depth; ++depth) {
    deepest = FieldTable{}.add_table("", deepest.view());
  }
  const FieldTable too_deep = FieldTable{}.add_table("", deepest.view());
  const FieldTable table = table_of_every_type();
  return {std::string{table.view().encoded()},
          std::string{deepest.view().encoded()},
          std::string{too_deep.view().encoded()},
          amqp::Properties{.headers = table.view()}.encode(),
          every_property(),
          "aé€😀"};
}

}  // namespace

const Target tables_target{"tables", run_tables, seeds_of_tables};

}  // namespace tests::fuzz
