#pragma once

#include <optional>
#include <stdexcept>
#include <variant>

#include "amqp/wire.hpp"
#include "storage/replica/position.hpp"

// What a leader and a follower say to each other. Each is a `u8` of its kind and a `long`.
namespace server::cluster {

using Round = std::uint64_t;

// The link must end. The message says why, for the log.
struct LinkError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// From the follower: first, and again after a checkpoint.
struct Hello {
  storage::Epoch epoch = 0;
  storage::LogPosition applied;
  storage::History history;
};
// From the follower, for each Beat and piece of a checkpoint.
struct Ack {
  storage::EntryNumber synced = 0;
  Round round = 0;
  std::uint64_t disk_free = 0;
};

struct Start {
  storage::Epoch epoch = 0;
  // The last entry that both logs have. Without one, a checkpoint follows.
  std::optional<storage::EntryNumber> common;
};
struct Refusal {
  std::string_view reason;
};
struct Entry {
  std::string_view record;
};
struct Beat {
  Round round = 0;
  storage::EntryNumber committed = 0;
};
// One without a name ends the checkpoint.
struct Piece {
  std::string_view file;
  std::string_view bytes;
};

// The order gives the kinds their numbers, so a new one goes last.
using Message = std::variant<Hello, Ack, Start, Refusal, Entry, Beat, Piece>;

void write_message(amqp::Writer& out, const Message& message);
// For an entry that is read straight into `out`, between these two calls.
std::size_t begin_entry(amqp::Writer& out);
void end_message(amqp::Writer& out, std::size_t begun);

// Takes the first message from `bytes` if it is whole. Throws LinkError if it is malformed.
std::optional<Message> take_message(std::string_view& bytes);

}  // namespace server::cluster
