// Does the publisher's tasks until Ctrl-C. Start several, and they share the work.

#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <string_view>

#include "client.hpp"

int main() try {
  const std::string queue = setting("AMQP_QUEUE", "tasks");
  Client client;
  AMQP::TcpChannel& channel = client.channel();
  channel.declareQueue(queue, AMQP::durable);
  // Hold few tasks at a time, so that the rest go to whichever worker is free.
  channel.setQos(10);
  channel.consume(queue)
      .onReceived([&](const AMQP::Message& message, std::uint64_t tag, bool /*redelivered*/) {
        // A closing channel cannot acknowledge, so leave the task to another worker.
        if (!channel.usable()) return;
        // No heartbeat is sent during a callback: long work belongs on another thread.
        const std::string_view task(message.body(), message.bodySize());
        std::cout << "done " << task << '\n' << std::flush;
        channel.ack(tag);
      })
      .onCancelled([&](const std::string&) { client.fail("the queue " + queue + " is gone"); });
  return client.run() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
