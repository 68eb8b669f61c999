// The named cursors of streams.

#include "server/ctl/commands/all.hpp"
#include "server/ctl/stream_start.hpp"
#include "server/ctl/views.hpp"

namespace ctl {
namespace {

Target named_cursor(const Call& call) {
  return call.in_vhost(call.queue(call["STREAM"]).route + "/cursors/" + step(call["NAME"]),
                       fmt::format("cursor '{}' of stream '{}'", call["NAME"], call["STREAM"]));
}

void list_cursors(Call& call) {
  list(call, call.queue(call["STREAM"]) + "/cursors",
       "name,offset,lag,messages_unacknowledged:unacked,consumers");
}

void reset_cursor(Call& call) {
  const Json start = stream_start_in(call);
  if (start.empty()) refuse("expected --offset or --timestamp");
  call.put(named_cursor(call), start, "reset");
}

}  // namespace

Command cursors_command() {
  return {
      "cursors",
      "List, reset and delete a stream's named cursors",
      {{"list", "STREAM", "List a stream's cursors, with their lag", list_cursors, list_flags()},
       {"reset",
        "STREAM NAME",
        "Move a cursor, even one that has consumers, or make it",
        reset_cursor,
        {offset_flag, time_flag}},
       {"delete", "STREAM NAME", "Delete a cursor that has no consumers",
        [](Call& call) { call.remove(named_cursor(call)); }}}};
}

}  // namespace ctl
