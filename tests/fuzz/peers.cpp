// The input is what one member of a cluster sends to another, once they have shaken hands.

#include "server/cluster/protocol/messages.hpp"
#include "tests/fuzz/target.hpp"

namespace tests::fuzz {
namespace {

namespace cluster = server::cluster;

struct Heard {
  std::string rewritten;
  bool is_refused = false;

  bool operator==(const Heard&) const = default;
};

// Takes the whole messages from `bytes`, and writes each again.
void hear(std::string& bytes, Heard& heard) {
  if (heard.is_refused) return;
  std::string_view rest = bytes;
  amqp::Writer out;
  try {
    while (const auto message = cluster::take_message(rest)) cluster::write_message(out, *message);
  } catch (const cluster::LinkError&) {
    heard.is_refused = true;
  }
  heard.rewritten += out.view();
  bytes.erase(0, bytes.size() - rest.size());
}

void run_peers(std::string_view input) {
  Heard at_once;
  std::string unread{input};
  hear(unread, at_once);
  expect(input.starts_with(at_once.rewritten), "a message changes in a round trip");
  expect(at_once.is_refused || at_once.rewritten.size() + unread.size() == input.size(),
         "bytes are skipped");

  Heard by_pieces;
  unread.clear();
  in_pieces(input, input.size(),
            [&](std::string_view piece) { hear(unread.append(piece), by_pieces); });
  expect(by_pieces == at_once, "the messages depend on how the bytes arrive");
}

Inputs seeds_of_peers() {
  using namespace cluster;
  const auto said = [](std::initializer_list<Message> messages) {
    amqp::Writer out;
    for (const Message& message : messages) write_message(out, message);
    return out.str();
  };
  return {said({Hello{3, {2, 9}, {{1, 1, 4}, {2, 5, 11}}}, Ack{11, 1, 4096}}),
          said({Start{3, 9}, Entry{"record"}, Beat{1, 10}}),
          said({Start{3}, Piece{"CURRENT", "bytes"}, Piece{}}), said({cluster::Refusal{"reason"}})};
}

}  // namespace

const Target peers_target{"peers", run_peers, seeds_of_peers};

}  // namespace tests::fuzz
