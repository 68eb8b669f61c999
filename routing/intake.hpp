#pragma once

#include <string_view>

#include "amqp/content.hpp"
#include "amqp/error.hpp"
#include "routing/commands.hpp"

namespace routing {

// A publish whose body is yet to be written at `body`.
struct PublishDraft {
  Publish publish;
  char* body = nullptr;
};

// Whether it asks to hold a delivery for longer, and is no message.
bool is_hold_extension(const amqp::BasicPublish& method);

// Checks a publish's properties, and reads from them all that routing needs. It touches no host,
// so it runs on the connection's own thread. `user` is who has logged in.
amqp::MaybeError draft_publish(const amqp::BasicPublish& method, const amqp::ContentHeader& header,
                               std::string_view user, PublishDraft& draft);

// Those of a message that has been taken in, but for its delay.
Traits traits_of(const amqp::Message& message);

}  // namespace routing
