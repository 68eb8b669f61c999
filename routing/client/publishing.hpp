#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "routing/client/link.hpp"

// The steps of a publish that are the same inside a transaction and outside.
namespace routing {

// Finds where a publish goes, and gives it `reply_address` if it asks for a direct reply.
// The route lasts until the router is next used.
amqp::Result<const Route*> route_publish(const Link& link, Publish& publish,
                                         const std::string& reply_address);

// A publish as each queue of its route gets it.
class Versions {
 public:
  // Fails for a bad x-delay, if the route has a use for one.
  static amqp::Result<Versions> of(Publish&& publish, const Route& route);

  const Publish& original() const { return original_; }
  const Publish& for_queue(std::size_t index) const {
    return index < first_delayed_ ? original_ : *delayed_;
  }

 private:
  Versions(Publish&& publish, std::size_t first_delayed)
      : original_(std::move(publish)), first_delayed_(first_delayed) {}

  Publish original_;
  std::size_t first_delayed_;
  std::unique_ptr<Publish> delayed_;
};

// Delivers to any direct reply consumers, and returns a mandatory message that went nowhere.
void finish_publish(const Link& link, const Publish& publish, bool reached_queue,
                    std::span<const std::string_view> reply_addresses);

}  // namespace routing
