#pragma once

#include <optional>
#include <string>

#include "amqp/error.hpp"
#include "amqp/message.hpp"
#include "routing/types.hpp"

// The names by which a publisher says which messages are the same, and which belong together.
namespace routing {

// Each is empty if the message has none, or one that the check refuses.
std::string deduplication_key(const amqp::Message& message);
std::optional<GroupId> group_of(const amqp::Message& message);
std::string compaction_key(const amqp::Message& message, std::string_view header);

amqp::MaybeError check_deduplication_key(const amqp::Message& message);
amqp::MaybeError check_group(const amqp::Message& message);
amqp::MaybeError check_compaction_key(const amqp::Message& message, std::string_view header);

}  // namespace routing
