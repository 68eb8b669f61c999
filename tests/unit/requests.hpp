#pragma once

#include <string>
#include <string_view>

#include "amqp/method_codec.hpp"
#include "amqp/properties.hpp"
#include "routing/intake.hpp"
#include "tests/unit/expect.hpp"

// Commands as a connection would hand them to its host.
namespace tests {

template <typename Method>
routing::Request request(const Method& method) {
  return {amqp::encode_method(method)};
}

inline routing::Publish publish(const amqp::BasicPublish& method, std::string_view body,
                                routing::Traits traits = {}, amqp::TableView headers = {}) {
  const std::string expiration =
      std::to_string(duration_cast<std::chrono::milliseconds>(traits.ttl).count());
  amqp::Properties properties;
  if (!headers.empty()) properties.headers = headers;
  if (traits.persistent) properties.delivery_mode = amqp::persistent_delivery_mode;
  if (traits.priority > 0) properties.priority = traits.priority;
  if (traits.ttl != routing::forever) properties.expiration = expiration;

  routing::PublishDraft draft;
  expect(!routing::draft_publish(method, {body.size(), properties.encode()}, "guest", draft),
         "a publish was refused");
  amqp::store(draft.body, body);
  return std::move(draft.publish);
}

}  // namespace tests
