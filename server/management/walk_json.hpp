#pragma once

#include "routing/management/walk.hpp"
#include "server/management/call.hpp"

// A walk through a queue's messages, as requests give it and as answers show it.
namespace server::management {

// Each reads the key that it is named for into `walk`, if it is there. They throw Invalid.
void read_after(Fields& in, routing::Walk& walk);
void read_ids(Fields& in, routing::Walk& walk);
void read_filter(Fields& in, routing::Walk& walk);
void read_filter(const Parameters& query, routing::Walk& walk);
void read_state(Fields& in, routing::Walk& walk);

// What a later request gives as `after`; null at the end.
Json next_of(const routing::Walk& walk);
Json skips_of(const routing::Walk& walk);
Json found_json(const routing::FoundMessage& found, bool in_base64, std::size_t longest);

}  // namespace server::management
