#include "storage/keys.hpp"

namespace storage {
namespace {

using routing::QueueId;

// A reader of what follows the tag and the host.
amqp::Reader after_host(std::string_view key) {
  amqp::Reader in{key};
  in.bytes(sizeof(Tag) + sizeof(HostId));
  return in;
}

}  // namespace

amqp::FieldTable read_table(amqp::Reader& in) {
  const std::string_view encoded = in.long_string();
  if (amqp::validate_table(encoded)) in.fail();
  return amqp::FieldTable{amqp::TableView{encoded}};
}

void require_complete(const amqp::Reader& in, std::string_view what) {
  if (!in.complete()) throw DamageError(fmt::format("a stored {} is damaged", what));
}

std::string past(std::string_view prefix) {
  std::string key{prefix};
  while (key.back() == '\xFF') key.pop_back();
  key.back() = static_cast<char>(static_cast<unsigned char>(key.back()) + 1);
  return key;
}

Key deadline_key(Key prefix, routing::DeadlineKey entry) {
  return prefix.add(static_cast<std::uint64_t>(entry.deadline.time_since_epoch().count()))
      .add(entry.lane)
      .add(entry.first);
}

Key discard_key(HostId host, const routing::Discard& discard) {
  return Key{Tag::discard, host, {discard.queue, discard.lane, discard.range.from}}.add(
      discard.range.to);
}

std::string exchange_key(HostId host, std::string_view name) {
  return std::string{Key{Tag::exchange, host}.view()}.append(name);
}

std::string binding_key(HostId host, const routing::BindingDefinition& binding) {
  return amqp::Writer{}
      .bytes(Key{Tag::binding, host})
      .short_string(binding.source)
      .u8(static_cast<std::uint8_t>(binding.kind))
      .short_string(binding.destination)
      .short_string(binding.key)
      .long_string(binding.arguments.view().encoded())
      .str();
}

ParsedChunkKey parse_chunk_key(std::string_view key) {
  amqp::Reader in = after_host(key);
  const ParsedChunkKey parsed{{QueueId{in.u64()}, in.u16(), in.u64()}, !in.at_end()};
  if (parsed.is_state && in.u8() != 1) in.fail();
  require_complete(in, "chunk key");
  return parsed;
}

routing::DeadlineKey parse_deadline_key(std::string_view key) {
  amqp::Reader in = after_host(key);
  in.u64();
  const routing::Shelf shelf{in.u8()};
  const routing::DeadlineKey entry{routing::WallTime{routing::Duration{in.u64()}}, in.u16(),
                                   in.u64()};
  if (routing::shelf_of(entry.lane) != shelf) in.fail();
  require_complete(in, "deadline");
  return entry;
}

ParsedDiscard parse_discard_key(std::string_view key) {
  amqp::Reader in{key};
  in.u8();
  const ParsedDiscard parsed{
      HostId{in.u32()},
      {routing::Space::durable, QueueId{in.u64()}, in.u16(), {in.u64(), in.u64()}}};
  require_complete(in, "purge");
  return parsed;
}

routing::BindingDefinition parse_binding_key(std::string_view key) {
  amqp::Reader in = after_host(key);
  routing::BindingDefinition binding{
      std::string{in.short_string()}, static_cast<routing::DestinationKind>(in.u8()),
      std::string{in.short_string()}, std::string{in.short_string()}, read_table(in)};
  if (binding.kind > routing::DestinationKind::exchange) in.fail();
  require_complete(in, "binding");
  return binding;
}

}  // namespace storage
