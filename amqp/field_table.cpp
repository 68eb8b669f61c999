#include "amqp/field_table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

namespace amqp {
namespace {

constexpr int length_prefixed = -1;
constexpr int unknown_type = -2;

int size_of(char type) {
  switch (type) {
    case 'V': return 0;
    case 't':
    case 'b':
    case 'B': return 1;
    case 's':
    case 'u':
    case 'U': return 2;
    case 'I':
    case 'i':
    case 'f': return 4;
    case 'D': return 5;
    case 'l':
    case 'L':
    case 'd':
    case 'T': return 8;
    case 'S':
    case 'x':
    case 'A':
    case 'F': return length_prefixed;
    default: return unknown_type;
  }
}

MaybeError validate_fields(std::string_view encoded, bool named, int depth) {
  if (depth > max_table_depth) {
    return error(ReplyCode::frame_error, "field table is nested more than {} deep",
                 max_table_depth);
  }
  Reader reader{encoded};
  while (!reader.at_end()) {
    if (named) reader.short_string();
    if (!reader.at_end() && size_of(reader.rest().front()) == unknown_type) {
      return error(ReplyCode::frame_error, "field table holds a value of unknown type 0x{:02x}",
                   static_cast<unsigned char>(reader.rest().front()));
    }
    const FieldValue value = read_field_value(reader);
    if (reader.failed()) return Error{ReplyCode::frame_error, "field table is cut short"};
    if (value.type == 'F' || value.type == 'A') {
      if (auto failure = validate_fields(value.bytes, value.type == 'F', depth + 1)) return failure;
    }
  }
  return {};
}

std::vector<Field> fields_by_name(TableView table) {
  std::vector<Field> fields;
  for (const Field& field : table) fields.push_back(field);
  std::ranges::stable_sort(fields, {}, &Field::name);
  return fields;
}

void write_comparable(Writer& out, FieldValue value) {
  if (const auto number = value.integer()) {
    out.u8('l').u64(static_cast<std::uint64_t>(*number));
  } else if (const auto flag = value.boolean()) {
    out.u8('t').u8(*flag ? 1 : 0);
  } else if (value.type == 'f') {
    out.u8('d').long_string(
        Writer{}.u64(std::bit_cast<std::uint64_t>(value.real().value_or(0))).view());
  } else if (value.type == 'F') {
    out.u8('F');
    for (const Field& field : fields_by_name(value.table())) {
      write_comparable(out.u8(1).short_string(field.name), field.value);
    }
    out.u8(0);
  } else if (value.type == 'A') {
    out.u8('A');
    for (const Field& item : value.array()) write_comparable(out.u8(1), item.value);
    out.u8(0);
  } else {
    out.u8(value.type == 'x' ? 'S' : value.type).long_string(value.bytes);
  }
}

}  // namespace

FieldValue read_field_value(Reader& reader) {
  const auto type = static_cast<char>(reader.u8());
  const int size = size_of(type);
  if (size == unknown_type) {
    reader.fail();
    return {};
  }
  return {type, size == length_prefixed ? reader.long_string() : reader.bytes(size)};
}

MaybeError validate_table(std::string_view encoded) { return validate_fields(encoded, true, 1); }

std::optional<std::int64_t> FieldValue::integer() const {
  Reader reader{bytes};
  switch (type) {
    case 'b': return static_cast<std::int8_t>(reader.u8());
    case 'B': return reader.u8();
    case 's':
    case 'U': return static_cast<std::int16_t>(reader.u16());
    case 'u': return reader.u16();
    case 'I': return static_cast<std::int32_t>(reader.u32());
    case 'i': return reader.u32();
    case 'l':
    case 'L': return static_cast<std::int64_t>(reader.u64());
    default: return std::nullopt;
  }
}

std::optional<std::int64_t> FieldValue::timestamp() const {
  if (type != 'T') return std::nullopt;
  return static_cast<std::int64_t>(Reader{bytes}.u64());
}

std::optional<double> FieldValue::real() const {
  Reader reader{bytes};
  if (type == 'f') return std::bit_cast<float>(reader.u32());
  if (type == 'd') return std::bit_cast<double>(reader.u64());
  if (type != 'D') return std::nullopt;
  const int scale = reader.u8();
  return static_cast<std::int32_t>(reader.u32()) / std::pow(10.0, scale);
}

std::optional<bool> FieldValue::boolean() const {
  if (type != 't') return std::nullopt;
  return Reader{bytes}.u8() != 0;
}

std::optional<std::string_view> FieldValue::text() const {
  if (type != 'S' && type != 'x') return std::nullopt;
  return bytes;
}

TableView FieldValue::table() const { return type == 'F' ? TableView{bytes} : TableView{}; }
ArrayView FieldValue::array() const { return type == 'A' ? ArrayView{bytes} : ArrayView{}; }

std::string_view FieldValue::type_name() const {
  switch (type) {
    case 't': return "bool";
    case 'b': return "byte";
    case 'B': return "unsignedbyte";
    case 's':
    case 'U': return "short";
    case 'u': return "unsignedshort";
    case 'I': return "signedint";
    case 'i': return "unsignedint";
    case 'l':
    case 'L': return "long";
    case 'f': return "float";
    case 'd': return "double";
    case 'D': return "decimal";
    case 'S': return "longstr";
    case 'x': return "binary";
    case 'A': return "array";
    case 'T': return "timestamp";
    case 'F': return "table";
    default: return "void";
  }
}

std::string FieldValue::describe() const {
  if (const auto number = integer()) return std::to_string(*number);
  if (const auto seconds = timestamp()) return std::to_string(*seconds);
  if (const auto number = real()) return fmt::format("{:#}", *number);
  if (const auto flag = boolean()) return *flag ? "true" : "false";
  return std::string{text().value_or(type_name())};
}

std::string FieldValue::comparable() const {
  Writer out;
  write_comparable(out, *this);
  return out.str();
}

template <bool Named>
FieldList<Named>& FieldList<Named>::add(std::string_view name, FieldValue value) {
  if constexpr (Named) {
    CHECK_INVARIANT(name.size() <= max_short_string);
    encoded_.append(1, static_cast<char>(name.size())).append(name);
  }
  encoded_.push_back(value.type);
  if (size_of(value.type) == length_prefixed) {
    std::array<char, 4> length{};
    store(length.data(), static_cast<std::uint32_t>(value.bytes.size()));
    encoded_.append(length.data(), length.size());
  }
  encoded_.append(value.bytes);
  return *this;
}

template <bool Named>
FieldList<Named>& FieldList<Named>::add_text(std::string_view name, std::string_view text) {
  return add(name, {'S', text});
}

template <bool Named>
FieldList<Named>& FieldList<Named>::add_integer(std::string_view name, std::int64_t number) {
  return add(name, {'l', Writer{}.u64(static_cast<std::uint64_t>(number)).view()});
}

template <bool Named>
FieldList<Named>& FieldList<Named>::add_timestamp(std::string_view name, std::int64_t seconds) {
  return add(name, {'T', Writer{}.u64(static_cast<std::uint64_t>(seconds)).view()});
}

template <bool Named>
FieldList<Named>& FieldList<Named>::add_boolean(std::string_view name, bool flag) {
  const char byte = flag ? 1 : 0;
  return add(name, {'t', {&byte, 1}});
}

template <bool Named>
FieldList<Named>& FieldList<Named>::add_table(std::string_view name, TableView table) {
  return add(name, {'F', table.encoded()});
}

template <bool Named>
FieldList<Named>& FieldList<Named>::add_array(std::string_view name, ArrayView array) {
  return add(name, {'A', array.encoded()});
}

template class FieldList<true>;
template class FieldList<false>;

FieldTable sorted_by_name(TableView table) {
  FieldTable sorted;
  for (const Field& field : fields_by_name(table)) sorted.add(field.name, field.value);
  return sorted;
}

FieldTable without(TableView table, std::initializer_list<std::string_view> names) {
  FieldTable kept;
  for (const auto& [name, value] : table) {
    if (std::ranges::find(names, name) == names.end()) kept.add(name, value);
  }
  return kept;
}

FieldTable overlay(TableView base, TableView changes) {
  FieldTable result;
  for (const Field& field : base) {
    if (!changes.find(field.name)) result.add(field.name, field.value);
  }
  for (const Field& field : changes) result.add(field.name, field.value);
  return result;
}

}  // namespace amqp
