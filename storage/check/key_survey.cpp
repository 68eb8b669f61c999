#include "storage/check/key_survey.hpp"

#include "routing/core/mixing.hpp"
#include "storage/keys.hpp"

namespace storage::check {
namespace {

// Checks the keys `b`, `n` and `r` against each other.
class BodyLedger {
 public:
  explicit BodyLedger(Salvage& store)
      : store_(store), last_body_(store.number_at(Key{Tag::last_body_id}).value_or(0)) {}

  void add(Tag tag, const std::string& key) {
    const BodyId body = amqp::Reader{std::string_view{key}.substr(sizeof tag)}.u64();
    if (tag == Tag::body) {
      expect(store_.contains(body_key(Tag::body_holders, body)) ||
             store_.contains(body_key(Tag::unfinished_body, body)));
    } else if (tag == Tag::body_holders) {
      add_holders(body, store_.value_of(key));
    } else if (tag == Tag::body_reference) {
      balance_ -= weight_of(store_.number_at(key).value_or(0));
    }
  }

  bool is_sound() const { return is_sound_ && balance_ == 0; }

 private:
  // Sums of these compare the counts with the references, without a table of all bodies.
  static std::uint64_t weight_of(BodyId body) {
    return routing::stable_hash(body_key(Tag::body, body));
  }

  void expect(bool agrees) { is_sound_ = is_sound_ && agrees; }

  void add_holders(BodyId body, std::string_view value) {
    amqp::Reader in{value};
    const std::uint64_t holders = in.u64();
    const std::uint64_t size = in.u64();
    balance_ += holders * weight_of(body);
    expect(in.complete() && holders > 0 && body <= last_body_ &&
           store_.contains(body_piece_key(body, size - 1)) &&
           !store_.contains(body_piece_key(body, size - 1 + body_piece_size)) &&
           !store_.contains(body_key(Tag::unfinished_body, body)));
  }

  Salvage& store_;
  BodyId last_body_;
  std::uint64_t balance_ = 0;
  bool is_sound_ = true;
};

bool holds_number(Tag tag) {
  return tag == Tag::commit_number || tag == Tag::last_body_id || tag == Tag::last_queue_id ||
         tag == Tag::unfinished_body;
}

}  // namespace

bool is_well_formed(std::string_view key) {
  constexpr std::size_t host = sizeof(HostId);
  constexpr std::size_t queue = host + sizeof(routing::QueueId);
  constexpr std::size_t lane = queue + sizeof(routing::LaneId);
  constexpr std::size_t chunk = lane + sizeof(routing::Sequence);
  if (key.empty()) return false;
  const std::size_t size = key.size() - sizeof(Tag);
  const auto lane_id = [&] { return amqp::load<routing::LaneId>(&key[sizeof(Tag) + queue]); };
  const auto has_known_lane = [&] { return routing::is_known_lane(lane_id()); };
  switch (static_cast<Tag>(key.front())) {
    case Tag::binding:
    case Tag::exchange: return size > host;
    case Tag::record: return true;
    case Tag::applied:
    case Tag::commit_number:
    case Tag::last_body_id: return size == 0;
    case Tag::last_queue_id: return size == host;
    case Tag::cursor:
    case Tag::latest: return size > queue;
    case Tag::stream_index: return size == queue + sizeof(routing::Offset);
    case Tag::seen_summary:
    case Tag::stream:
    case Tag::queue: return size == queue;
    case Tag::group: return size == queue + sizeof(routing::GroupId);
    case Tag::seen_key: return size > queue + sizeof(routing::Sequence);
    case Tag::lane: return size == lane && has_known_lane();
    case Tag::chunk:
      if (size == chunk && lane_id() == routing::stream_lane) return true;
      return (size == chunk || (size == chunk + 1 && key.back() == 1)) && has_known_lane();
    case Tag::body_reference: return size == chunk;
    case Tag::discard: return size == chunk + sizeof(routing::Sequence);
    case Tag::deadline: {
      constexpr std::size_t lane_at =
          sizeof(Tag) + queue + sizeof(routing::Shelf) + sizeof(std::uint64_t);
      return size == chunk + sizeof(routing::Shelf) + sizeof(std::uint64_t) &&
             routing::shelf_of(amqp::load<routing::LaneId>(&key[lane_at])) ==
                 static_cast<routing::Shelf>(key[sizeof(Tag) + queue]);
    }
    case Tag::unfinished_body:
    case Tag::body_holders: return size == sizeof(BodyId);
    case Tag::body: return size == sizeof(BodyId) + sizeof(std::uint32_t);
  }
  return false;
}

void survey_keys(Salvage& store, Report& report) {
  std::uint64_t malformed = 0;
  BodyLedger bodies{store};
  store.for_each_key("", [&](const std::string& key) {
    const auto tag = static_cast<Tag>(key[0]);
    try {
      if (!is_well_formed(key) || (holds_number(tag) && !store.number_at(key))) {
        ++malformed;
      } else {
        bodies.add(tag, key);
      }
    } catch (const DamageError&) {
      ++malformed;
    }
  });
  if (malformed > 0) report.add("the store has malformed keys or counters: {}", malformed);
  if (!bodies.is_sound()) report.add("the counts of who holds each large body are wrong");
}

}  // namespace storage::check
