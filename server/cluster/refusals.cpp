#include "server/cluster/refusals.hpp"

#include <asio/steady_timer.hpp>

#include "amqp/frame.hpp"
#include "amqp/method_codec.hpp"

namespace server::cluster {
namespace {

// Closing with input unread would reset the connection, and could lose the last words.
class LastWords : public std::enable_shared_from_this<LastWords> {
 public:
  LastWords(asio::io_context& io, Stream&& stream, std::string bytes)
      : stream_(std::move(stream)), bytes_(std::move(bytes)), timer_(io, std::chrono::seconds{2}) {}

  void start() {
    timer_.async_wait([self = shared_from_this()](std::error_code) { self->stream_.close(); });
    say();
  }

 private:
  void wait(asio::socket_base::wait_type what, void (LastWords::*step)()) {
    stream_.wait(what, [self = shared_from_this(), step](std::error_code) {
      if (self->stream_.is_open()) (*self.*step)();
    });
  }

  void say() {
    const auto taken = stream_.write(bytes_);
    if (!taken) return void(timer_.cancel());
    if (!bytes_.erase(0, *taken).empty())
      return wait(asio::socket_base::wait_write, &LastWords::say);
    stream_.end_sending();
    listen();
  }

  void listen() {
    std::array<char, Stream::largest_record> ignored;
    stream_.read(ignored) ? wait(asio::socket_base::wait_read, &LastWords::listen)
                          : void(timer_.cancel());
  }

  Stream stream_;
  std::string bytes_;
  asio::steady_timer timer_;
};

}  // namespace

std::string amqp_farewell(std::string_view reason) {
  const std::string payload = amqp::encode_close<amqp::ConnectionClose>(
      {amqp::ReplyCode::connection_forced, std::string{reason}}, amqp::MethodId::none);
  amqp::Writer out;
  amqp::write_frame(out, {amqp::FrameType::method, 0, payload});
  return out.str();
}

std::string http_farewell(http::Response response, bool is_head) {
  while (response.more && response.more(response.body)) {
  }
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      response.status, response.status == 200 ? "OK" : "Service Unavailable", response.content_type,
      response.body.size(), is_head ? "" : response.body);
}

void say_and_close(asio::io_context& io, Stream&& stream, std::string bytes) {
  std::make_shared<LastWords>(io, std::move(stream), std::move(bytes))->start();
}

}  // namespace server::cluster
