#pragma once

#include <string>

#include "amqp/properties.hpp"

// Valid values that the seeds of several targets share.
namespace tests::fuzz {

inline amqp::FieldTable table_of_every_type() {
  const std::string_view bytes = "\x01\x02\x03\x04\x05\x06\x07\x08";
  amqp::FieldTable table;
  for (const auto& [types, size] :
       {std::pair{"V", 0}, {"tbB", 1}, {"suU", 2}, {"Iif", 4}, {"D", 5}, {"lLdTSx", 8}}) {
    for (const char& type : std::string_view{types}) {
      table.add({&type, 1}, {type, bytes.substr(0, size)});
    }
  }
  const auto inner = amqp::FieldTable{}.add_text("é", "€😀");
  return table.add_array("A", amqp::FieldArray{}.add_table({}, inner.view()).view());
}

inline amqp::FieldTable job_queue_arguments() {
  return amqp::FieldTable{}
      .add_boolean("x-message-deduplication", true)
      .add_integer("x-cache-ttl", 60'000)
      .add_boolean("x-message-groups", true)
      .add_integer("x-max-priority", 2)
      .add_integer("x-delayed-retry-min", 1000);
}

inline amqp::FieldTable job_headers(std::string_view key) {
  return amqp::FieldTable{}.add_text("x-deduplication-header", key).add_integer("x-group-id", 7);
}

// For messages with job_headers().
inline amqp::FieldTable stream_arguments() {
  return amqp::FieldTable{}
      .add_text("x-queue-type", "stream")
      .add_text("x-max-age", "1m")
      .add_integer("x-max-length-bytes", 40'000)
      .add_text("x-stream-compaction-key", "x-deduplication-header");
}

inline amqp::FieldTable reader_arguments() {
  return amqp::FieldTable{}.add_text("x-stream-group", "g").add_text("x-stream-offset", "1h");
}

inline std::string every_property() {
  const auto keys = amqp::FieldArray{}.add_text({}, "b");
  const auto headers = amqp::FieldTable{}
                           .add_array("CC", keys.view())
                           .add_array("BCC", keys.view())
                           .add_text("h", "");
  return amqp::Properties{"text", "gzip", headers.view(), 2,     3,  "c", "r", "900", "m",
                          7,      "t",    "guest",        "app", "x"}
      .encode();
}

}  // namespace tests::fuzz
