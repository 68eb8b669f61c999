#pragma once

#include <asio/io_context.hpp>
#include <string>

#include "server/http/message.hpp"
#include "server/net/stream.hpp"

// What a member says by itself to a client that it has no leader for.
namespace server::cluster {

// A frame of connection.close.
std::string amqp_farewell(std::string_view reason);
// The whole response, after which the connection ends.
std::string http_farewell(http::Response response, bool is_head);

// Sends `bytes`, and closes once the client has, or has had time to read them.
void say_and_close(asio::io_context& io, Stream&& stream, std::string bytes);

}  // namespace server::cluster
