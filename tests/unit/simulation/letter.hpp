#pragma once

#include <string>
#include <vector>

#include "routing/commands.hpp"

namespace tests::simulation {

// A message, as little of it as the model needs. The body follows from the id and the size.
struct Letter {
  struct Death {
    std::string queue;
    std::string reason;  // As in x-death.
  };

  // Its id and its x-death, which tell it from all other messages in a queue.
  std::string identity() const;
  routing::Publish to_publish(bool mandatory) const;

  std::uint64_t id = 0;
  std::size_t size = sizeof id;
  routing::Traits traits;
  std::string exchange;
  std::string key;
  std::vector<std::string> cc;
  std::vector<std::string> bcc;
  amqp::FieldTable headers;
  std::vector<Death> deaths;  // The oldest first.
};

std::string identity_of(const amqp::Message& message);
// Throws unless `message` has the body and the address of `letter`.
void check_content(const amqp::Message& message, const Letter& letter);

}  // namespace tests::simulation
