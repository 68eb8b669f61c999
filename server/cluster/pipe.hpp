#pragma once

#include <memory>

#include "routing/core/intrusive.hpp"
#include "server/net/stream.hpp"

namespace server::cluster {

// Carries a client's bytes to the leader and back. It reads from one side only when the other has
// taken all, so back-pressure passes through, and an idle one holds no buffer.
class Pipe : public std::enable_shared_from_this<Pipe> {
 public:
  // `scratch` is shared by the pipes of one loop. `first` is what has been read from the client.
  Pipe(asio::io_context& io, std::span<char> scratch, Stream&& client, Stream&& leader,
       bool is_amqp, std::string first);

  void start();
  // Gives up on the leader. An AMQP client is told why, if that can come between two frames.
  void cut(std::string_view reason);

  std::uint64_t epoch = 0;
  routing::ListLink link;

 private:
  struct Direction {
    Stream& from;
    Stream& to;
    std::string unsent;
  };

  void carry(Direction& direction);
  void wait(Stream& stream, asio::socket_base::wait_type what, Direction& direction);
  void on_end(Stream& ended);
  void note_frames(std::string_view bytes);

  asio::io_context& io_;
  std::span<char> scratch_;
  Stream client_;
  Stream leader_;
  Direction up_{client_, leader_};
  Direction down_{leader_, client_};
  bool is_over_ = false;

  // Of the frames to the client.
  bool may_add_close_;
  std::string frame_start_;
  std::size_t left_of_frame_ = 0;
};

}  // namespace server::cluster
