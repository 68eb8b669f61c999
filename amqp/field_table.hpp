#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include "amqp/error.hpp"
#include "amqp/wire.hpp"

// Field tables stay encoded. They are validated once, where they enter, and then read through
// views that allocate nothing and must not outlive the bytes.
namespace amqp {

inline constexpr int max_table_depth = 64;

template <bool Named>
class FieldRange;
using TableView = FieldRange<true>;
using ArrayView = FieldRange<false>;

struct FieldValue {
  char type = 'V';
  std::string_view bytes;  // Without the type and any length prefix.

  std::optional<std::int64_t> integer() const;  // Any integer width, but not a timestamp.
  std::optional<std::int64_t> timestamp() const;
  std::optional<double> real() const;  // Float, double or decimal.
  std::optional<bool> boolean() const;
  std::optional<std::string_view> text() const;  // A long string or a byte array.
  TableView table() const;                       // Empty for any other type.
  ArrayView array() const;                       // Empty for any other type.

  // RabbitMQ's name for the type, as its errors give it.
  std::string_view type_name() const;
  // The value in words, for an error.
  std::string describe() const;
  // Bytes that are equal exactly when values are: integer width and key order do not count.
  // Consistent-hash exchanges hash them, so a change would move users' keys to other queues.
  std::string comparable() const;
};

struct Field {
  std::string_view name;  // Empty in an array.
  FieldValue value;
};

// Reads a type tag and its value; an unknown tag fails the reader.
FieldValue read_field_value(Reader& reader);

template <bool Named>
class FieldRange {
 public:
  class Iterator {
   public:
    explicit Iterator(std::string_view bytes) : reader_(bytes) { ++*this; }
    const Field& operator*() const { return field_; }
    Iterator& operator++() {
      ended_ = reader_.at_end();
      if (ended_) return *this;
      if constexpr (Named) field_.name = reader_.short_string();
      field_.value = read_field_value(reader_);
      ended_ = reader_.failed();
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return ended_; }

   private:
    Reader reader_;
    Field field_;
    bool ended_ = false;
  };

  FieldRange() = default;
  explicit FieldRange(std::string_view encoded) : encoded_(encoded) {}

  Iterator begin() const { return Iterator{encoded_}; }
  std::default_sentinel_t end() const { return {}; }
  bool empty() const { return encoded_.empty(); }
  std::string_view encoded() const { return encoded_; }

  // The first field of that name.
  std::optional<FieldValue> find(std::string_view name) const {
    for (const Field& field : *this) {
      if (field.name == name) return field.value;
    }
    return std::nullopt;
  }
  std::optional<std::string_view> find_text(std::string_view name) const {
    return find(name).value_or(FieldValue{}).text();
  }
  std::optional<std::int64_t> find_integer(std::string_view name) const {
    return find(name).value_or(FieldValue{}).integer();
  }
  bool is_true(std::string_view name) const {
    return find(name).value_or(FieldValue{}).boolean().value_or(false);
  }

 private:
  std::string_view encoded_;
};

// Checks a table's bytes (without their length prefix), nested tables and arrays included.
MaybeError validate_table(std::string_view encoded);

// A table that owns its bytes. With Named false it is an array, and names are not written.
template <bool Named>
class FieldList {
 public:
  FieldList() = default;
  explicit FieldList(FieldRange<Named> fields) : encoded_(fields.encoded()) {}

  FieldRange<Named> view() const { return FieldRange<Named>{encoded_}; }
  bool operator==(const FieldList&) const = default;

  FieldList& add(std::string_view name, FieldValue value);
  FieldList& add_text(std::string_view name, std::string_view text);
  FieldList& add_integer(std::string_view name, std::int64_t number);
  FieldList& add_timestamp(std::string_view name, std::int64_t seconds);
  FieldList& add_boolean(std::string_view name, bool flag);
  FieldList& add_table(std::string_view name, TableView table);
  FieldList& add_array(std::string_view name, ArrayView array);

 private:
  std::string encoded_;
};
using FieldTable = FieldList<true>;
using FieldArray = FieldList<false>;

// The same fields in order of name.
FieldTable sorted_by_name(TableView table);
// The fields of `base` that `changes` does not name, then those of `changes`.
FieldTable overlay(TableView base, TableView changes);
FieldTable without(TableView table, std::initializer_list<std::string_view> names);

}  // namespace amqp
