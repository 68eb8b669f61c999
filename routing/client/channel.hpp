#pragma once

#include <list>
#include <memory>
#include <optional>

#include "routing/client/session.hpp"

namespace routing {

class Client;

// One channel number: its opening and closing, and the order of its commands. While one waits,
// for a commit or for a read, those behind it are parked.
class Channel {
 public:
  Channel(Client& client, Link&& link);

  void submit(Command&& command);
  bool is_busy() const { return held_reply_ || !parked_.empty() || resume_.link.is_linked(); }
  bool is_closed() const { return state_ == State::closed; }

  // Null unless it is open.
  const Session* session() const { return state_ == State::open ? session_.get() : nullptr; }
  void review_consumers();
  void review_timeouts();

  // For a connection that is ending.
  void abandon();
  // The commit that its last words wait for: all that is durable, and all that a confirm needs.
  CommitId last_awaited() const;
  void release_confirms();
  // Takes up again what is parked, whatever it was waiting for.
  void nudge();

 private:
  enum class State : std::uint8_t { closed, open, awaiting_close_ok };

  struct Parked {
    Command command;
    KeyQuestions questions;
  };

  // False if the command must wait, and be given again.
  bool run_and_throttle(Command& command);
  bool run(Command& command);
  void request(std::string_view payload);
  void open(std::string_view payload);
  void close(std::string_view payload);
  void fail(const amqp::Error& failure, amqp::MethodId cause);
  void end_session(State next, std::string last_words);
  void reply(Reply&& reply);
  void send_held_reply();
  void interrupt(amqp::Error failure);
  void run_parked();
  void look_ahead();

  Client& client_;
  Link link_;
  State state_ = State::closed;
  // Outlasts the open state until its last confirms have gone out.
  std::unique_ptr<Session> session_;
  std::optional<std::string> held_reply_;
  std::list<Parked> parked_;
  std::list<Parked>::iterator next_to_look_at_ = parked_.end();
  bool has_failed_connection_ = false;

  Task resume_{[this] { run_parked(); }};
  Alarm<CommitId> reply_alarm_{[this] { send_held_reply(); }};
};

}  // namespace routing
