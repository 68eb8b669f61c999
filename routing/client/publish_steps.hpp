#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "routing/client/key_questions.hpp"
#include "routing/client/link.hpp"

// The steps of a publish that are the same inside a transaction and outside.
namespace routing {

// Finds where a publish goes, and gives it `reply_address` if it asks for a direct reply.
// The route lasts until the router is next used.
amqp::Result<const Route*> route_publish(const Link& link, Publish& publish,
                                         const std::string& reply_address);
void count_routed(const Link& link, const Route& route);

// For a publish whose turn has not come, so that its keys are read with those before it.
KeyQuestions ask_ahead(const Link& link, const Publish& publish);

// A publish as each queue of its route gets it.
class Versions {
 public:
  explicit Versions(Publish&& publish) : original_(std::move(publish)) {}

  // Makes the version for the queues from that index on. Fails for a bad x-delay.
  amqp::MaybeError delay_from(std::size_t first_delayed);

  const Publish& original() const { return original_; }
  const Publish& for_queue(std::size_t index) const {
    return index < first_delayed_ ? original_ : *delayed_;
  }

 private:
  Publish original_;
  std::size_t first_delayed_ = SIZE_MAX;
  std::unique_ptr<Publish> delayed_;
};

// Delivers to any direct reply consumers, and returns a mandatory message that went nowhere.
void reply_or_return(const Link& link, const Publish& publish, bool reached_queue,
                     std::span<const std::string_view> reply_addresses);

}  // namespace routing
