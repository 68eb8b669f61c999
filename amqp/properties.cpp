#include "amqp/properties.hpp"

namespace amqp {
namespace {

constexpr std::uint16_t first_flag = 0x8000;
constexpr std::uint16_t unassigned_flags = 0x0003;

// Calls `visit(flag, property)` for each property, in wire order.
template <typename SomeProperties, typename Visit>
void for_each_property(SomeProperties& p, Visit visit) {
  [&](auto&... property) {
    std::uint16_t flag = first_flag;
    ((visit(flag, property), flag >>= 1U), ...);
  }(p.content_type, p.content_encoding, p.headers, p.delivery_mode, p.priority, p.correlation_id,
    p.reply_to, p.expiration, p.message_id, p.timestamp, p.type, p.user_id, p.app_id, p.cluster_id);
}

void read(Reader& in, std::optional<std::string_view>& text) { text = in.short_string(); }
void read(Reader& in, std::optional<TableView>& table) { table = TableView{in.long_string()}; }
template <std::unsigned_integral T>
void read(Reader& in, std::optional<T>& number) {
  number = in.number<T>();
}

void write(Writer& out, std::string_view text) { out.short_string(text); }
void write(Writer& out, TableView table) { out.long_string(table.encoded()); }
void write(Writer& out, std::unsigned_integral auto number) { out.number(number); }

bool read_all(std::string_view encoded, Properties& properties) {
  Reader in{encoded};
  const std::uint16_t flags = in.u16();
  for_each_property(properties, [&](std::uint16_t flag, auto& property) {
    if ((flags & flag) != 0) read(in, property);
  });
  return in.complete() && (flags & unassigned_flags) == 0;
}

}  // namespace

MaybeError Properties::decode(std::string_view encoded) {
  if (!read_all(encoded, *this)) {
    return Error{ReplyCode::frame_error, "message properties do not match their flags"};
  }
  return headers ? validate_table(headers->encoded()) : std::nullopt;
}

Properties Properties::of(std::string_view encoded) {
  Properties properties;
  read_all(encoded, properties);
  return properties;
}

std::string Properties::encode() const {
  Writer out;
  out.u16(0);
  std::uint16_t flags = 0;
  for_each_property(*this, [&](std::uint16_t flag, const auto& property) {
    if (!property) return;
    flags |= flag;
    write(out, *property);
  });
  store(out.data(), flags);
  return out.str();
}

std::string with_headers(std::string_view properties, TableView headers) {
  Properties changed = Properties::of(properties);
  const FieldTable all = overlay(changed.header_fields(), headers);
  changed.headers = all.view();
  return changed.encode();
}

}  // namespace amqp
