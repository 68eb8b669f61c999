#include "server/cluster/protocol/messages.hpp"

namespace server::cluster {
namespace {

using amqp::Reader;
using amqp::Writer;

void write_fields(Writer& out, const Hello& hello) {
  out.u64(hello.epoch).u64(hello.applied.epoch).u64(hello.applied.number);
  for (const auto& [epoch, first, last] : hello.history) out.u64(epoch).u64(first).u64(last);
}
void write_fields(Writer& out, const Ack& ack) {
  out.u64(ack.synced).u64(ack.round).u64(ack.disk_free);
}
void write_fields(Writer& out, const Start& start) {
  out.u64(start.epoch);
  if (start.common) out.u64(*start.common);
}
void write_fields(Writer& out, const Refusal& refusal) { out.bytes(refusal.reason); }
void write_fields(Writer& out, const Entry& entry) { out.bytes(entry.record); }
void write_fields(Writer& out, const Beat& beat) { out.u64(beat.round).u64(beat.committed); }
void write_fields(Writer& out, const Piece& piece) {
  out.short_string(piece.file).bytes(piece.bytes);
}

template <typename Kind>
constexpr auto kind_of = []<typename... Kinds>(std::variant<Kinds...>* /*all*/) {
  std::uint8_t index = 0;
  std::ignore = ((std::is_same_v<Kind, Kinds> || (++index, false)) || ...);
  return index;
}(static_cast<Message*>(nullptr));

Message read_fields(std::uint8_t kind, Reader& in) {
  const auto rest = [&] { return in.bytes(in.rest().size()); };
  switch (kind) {
    case kind_of<Hello>: {
      Hello hello{in.u64(), {in.u64(), in.u64()}};
      while (!in.at_end()) hello.history.push_back({in.u64(), in.u64(), in.u64()});
      return hello;
    }
    case kind_of<Ack>: return Ack{in.u64(), in.u64(), in.u64()};
    case kind_of<Start>:
      return Start{in.u64(), in.at_end() ? std::nullopt : std::optional{in.u64()}};
    case kind_of<Refusal>: return Refusal{rest()};
    case kind_of<Entry>: return Entry{rest()};
    case kind_of<Beat>: return Beat{in.u64(), in.u64()};
    case kind_of<Piece>: return Piece{in.short_string(), rest()};
    default: throw LinkError("the peer has sent an unknown message");
  }
}

std::size_t begin_message(Writer& out, std::size_t kind) {
  return out.u8(static_cast<std::uint8_t>(kind)).u32(0).size();
}

}  // namespace

std::size_t begin_entry(Writer& out) { return begin_message(out, kind_of<Entry>); }

void end_message(Writer& out, std::size_t begun) {
  const auto size = static_cast<std::uint32_t>(out.size() - begun);
  amqp::store(out.data() + begun - sizeof size, size);
}

void write_message(Writer& out, const Message& message) {
  const std::size_t begun = begin_message(out, message.index());
  std::visit([&](const auto& one) { write_fields(out, one); }, message);
  end_message(out, begun);
}

std::optional<Message> take_message(std::string_view& bytes) {
  Reader frame{bytes};
  const std::uint8_t kind = frame.u8();
  Reader in{frame.long_string()};
  if (frame.failed()) return std::nullopt;
  bytes = frame.rest();
  Message message = read_fields(kind, in);
  if (!in.complete()) throw LinkError("the peer has sent a malformed message");
  return message;
}

}  // namespace server::cluster
