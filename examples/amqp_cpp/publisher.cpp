// Sends each command-line argument to the workers as a task, with up to 100 awaiting confirms.

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "client.hpp"

int main(int argc, char** argv) try {
  std::vector<std::string> tasks(argv + 1, argv + argc);
  if (tasks.empty()) tasks.emplace_back("hello");
  const std::string queue = setting("AMQP_QUEUE", "tasks");

  Client client;
  client.channel().declareQueue(queue, AMQP::durable);
  // A task that reaches no queue comes back, and is then confirmed all the same.
  client.channel().recall().onReturned(
      [&](const AMQP::Message&, int16_t, const std::string& reason) { client.fail(reason); });
  AMQP::Reliable<AMQP::Throttle> publisher(client.channel(), 100);

  std::size_t confirmed = 0;
  for (const std::string& task : tasks) {
    AMQP::Envelope envelope(task.data(), task.size());
    envelope.setPersistent();
    publisher.publish("", queue, envelope, AMQP::mandatory)
        .onAck([&] {
          if (client.failed()) return;
          std::cout << "sent " << task << '\n';
          if (++confirmed == tasks.size()) client.close();
        })
        .onNack([&] { client.fail("the broker refused " + task); });
  }
  return client.run() && confirmed == tasks.size() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
