#include "amqp/content.hpp"

#include "amqp/field_table.hpp"

namespace amqp {
namespace {

constexpr std::string_view offset_header = "x-stream-offset";

// Returns where the properties go.
char* add_header_frame(Writer& out, ChannelNumber channel, std::uint64_t body_size,
                       std::size_t properties_size) {
  constexpr std::uint16_t weight = 0;
  char* const at =
      add_frame(out, FrameType::header, channel, ContentHeader::fixed_size + properties_size);
  return store(store(store(at, basic_class), weight), body_size);
}

}  // namespace

void write_content_header(Writer& out, ChannelNumber channel, const ContentHeader& header) {
  store(add_header_frame(out, channel, header.body_size, header.properties.size()),
        header.properties);
}

// Spliced in as bytes, since decoding and encoding would take longer than the rest of a delivery.
void write_stream_header(Writer& out, ChannelNumber channel, const ContentHeader& header,
                         std::uint64_t offset) {
  constexpr std::uint16_t has_type = 0x8000;
  constexpr std::uint16_t has_encoding = 0x4000;
  constexpr std::uint16_t has_headers = 0x2000;
  constexpr std::uint16_t has_mode = 0x1000;
  constexpr std::size_t field_size = 1 + offset_header.size() + 1 + sizeof offset;

  Reader in{header.properties};
  const std::uint16_t flags = in.u16();
  const std::string_view all = in.rest();
  if ((flags & has_type) != 0) in.short_string();
  if ((flags & has_encoding) != 0) in.short_string();
  const std::string_view before = all.substr(0, all.size() - in.rest().size());
  TableView headers{(flags & has_headers) == 0 ? std::string_view{} : in.long_string()};
  FieldTable others;
  if (headers.find(offset_header)) headers = (others = without(headers, {offset_header})).view();
  const std::string_view mode = (flags & has_mode) == 0 ? "\1" : "";

  const auto table_size = static_cast<std::uint32_t>(headers.encoded().size() + field_size);
  char* at = add_header_frame(out, channel, header.body_size,
                              sizeof flags + before.size() + sizeof table_size + table_size +
                                  mode.size() + in.rest().size());
  at = store(store(at, static_cast<std::uint16_t>(flags | has_headers | has_mode)), before);
  at = store(store(at, table_size), headers.encoded());
  at = store(store(at, static_cast<std::uint8_t>(offset_header.size())), offset_header);
  at = store(store(at, std::uint8_t{'l'}), offset);
  store(store(at, mode), in.rest());
}

std::string_view write_body_frame(Writer& out, ChannelNumber channel, std::string_view body,
                                  std::uint32_t frame_max) {
  const std::string_view piece = body.substr(0, frame_max - frame_overhead);
  write_frame(out, {FrameType::body, channel, piece});
  return body.substr(piece.size());
}

void write_content(Writer& out, ChannelNumber channel, std::string_view properties,
                   std::string_view body, std::uint32_t frame_max) {
  write_content_header(out, channel, {body.size(), properties});
  while (!body.empty()) body = write_body_frame(out, channel, body, frame_max);
}

}  // namespace amqp
