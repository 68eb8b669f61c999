#pragma once

#include "tests/unit/random.hpp"
#include "tests/unit/simulation/streams/chronicle.hpp"

namespace tests::simulation::streams {

// Copies each message's offset to this stream, in the transaction that acknowledges it.
inline constexpr const char* copier_name = "copier";

struct Counts {
  std::size_t deliveries = 0;
  std::size_t redeliveries = 0;
  std::size_t skipped = 0;  // Offsets that a reader found removed.
  std::size_t takeovers = 0;
  std::size_t fenced = 0;
  std::size_t copies = 0;
  std::size_t audits = 0;
};

// The stream's consumers, each on a connection of its own, and what they must and must not get.
class Audience {
 public:
  Audience(Random& random, Rig& rig, Chronicle& chronicle, Counts& counts)
      : random_(random), rig_(rig), chronicle_(chronicle), counts_(counts) {}

  void join();
  void cancel();
  void leave();
  void settle(routing::Outcome outcome);
  // True if there was anything to acknowledge.
  bool acknowledge_all();
  // The cursor may move as soon as the first returns. The second requires that it is on disk.
  routing::CursorOrder begin_reset();
  void end_reset(const routing::CursorOrder& order);

  void receive(const Event& event);
  // To be called after each turn.
  void check_cursors();
  void restarted();
  // Requires: all is on disk.
  void note_cursors_on_disk();
  Offset slowest() const;
  // Requires: nothing is held, and the host is at rest.
  void check_that_all_have_caught_up() const;
  void check_copies(const std::vector<routing::FoundMessage>& found);

 private:
  // What one reader, or all under one name, have had.
  struct Progress {
    std::set<Offset> delivered;
    std::map<std::string, Offset> values;  // The last offset of each key, since the last reset.
  };
  struct Cursor : Progress {
    std::set<Offset> acknowledged;
    Offset checked = 0;  // All below is done with.
    Offset on_disk = 0;
    std::optional<Offset> reset_to;
    routing::ConnectionId served{};
  };
  struct Reader : Progress {
    std::string cursor;
    std::string colour;  // Empty without a filter.
    std::size_t prefetch = 0;
    Offset expected = 0;
    bool is_cancelled = false;
    std::map<routing::DeliveryTag, Offset> held;
    std::set<routing::DeliveryTag> before_reset;
  };
  using Readers = std::map<routing::ConnectionId, Reader>;

  std::pair<amqp::FieldTable, Offset> any_start();
  bool wants(const Reader& reader, Offset offset) const;
  void check_skipped(const Progress& progress, Offset offset);
  void deliver(routing::ConnectionId id, const Event& event);
  void settle(Readers::value_type& entry, routing::DeliveryTag tag, bool multiple,
              routing::Outcome outcome);
  std::optional<Offset> position_of(const std::string& cursor) const;

  Random& random_;
  Rig& rig_;
  Chronicle& chronicle_;
  Counts& counts_;
  Readers readers_;
  std::map<std::string, Cursor> cursors_;
};

}  // namespace tests::simulation::streams
