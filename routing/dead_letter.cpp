#include "routing/dead_letter.hpp"

#include <set>
#include <tuple>

#include "amqp/properties.hpp"
#include "routing/delay.hpp"
#include "routing/notes.hpp"

namespace routing {
namespace {

using amqp::FieldArray;
using amqp::FieldTable;
using amqp::FieldValue;
using amqp::TableView;

constexpr std::string_view history_key = "x-death";

std::string_view name_of(DeathReason reason) {
  switch (reason) {
    case DeathReason::rejected: return "rejected";
    case DeathReason::delivery_limit: return "delivery_limit";
    case DeathReason::maxlen: return "maxlen";
    default: return "expired";
  }
}

// Empty if there is none.
TableView last_death_in(TableView headers) {
  const amqp::ArrayView history = headers.find(history_key).value_or(FieldValue{}).array();
  return history.begin() == history.end() ? TableView{} : (*history.begin()).value.table();
}

// One message's death, and the message that it becomes.
class Death {
 public:
  Death(const DeadLetter& letter, WallTime now)
      : message_(*letter.message),
        properties_(amqp::Properties::of(message_.properties())),
        notes_(message_.notes()),
        source_(*letter.source),
        reason_(name_of(letter.reason)),
        now_(now),
        history_(updated_history()) {}

  Traits traits() const {
    return {forever, properties_.priority.value_or(0), properties_.persistent()};
  }

  amqp::MessageRef successor(std::string_view exchange) const {
    const auto& new_key = source_.options().dead_letter_routing_key;
    const FieldTable headers = updated_headers();
    amqp::Properties properties = properties_;
    properties.headers = headers.view();
    properties.expiration.reset();
    FieldTable notes{new_key ? TableView{} : notes_};
    if (!notes.view().is_true(notes::died)) notes.add_boolean(notes::died, true);
    return message_.with({exchange, new_key ? std::string_view{*new_key} : message_.routing_key(),
                          properties.encode(), notes.view().encoded()});
  }

  // True if the message has died in `queue` and no client has rejected it since, so that it
  // would go round for ever.
  bool would_loop_in(std::string_view queue) const {
    for (const amqp::Field& entry : history_.view()) {
      if (entry.value.table().find_text("reason") == "rejected") return false;
      if (entry.value.table().find_text("queue") == queue) return true;
    }
    return false;
  }

 private:
  // A client may send any x-death that it likes, so only our own counts as history.
  bool has_died_before() const { return notes_.is_true(notes::died); }

  FieldTable first_entry() const {
    FieldArray keys;
    keys.add_text({}, message_.routing_key());
    for (const amqp::Field& key : notes_.find(notes::cc).value_or(FieldValue{}).array()) {
      keys.add({}, key.value);
    }
    FieldTable entry;
    if (properties_.expiration) entry.add_text("original-expiration", *properties_.expiration);
    return entry.add_integer("count", 1)
        .add_text("reason", reason_)
        .add_text("queue", source_.name())
        .add_timestamp("time", floor<std::chrono::seconds>(now_).time_since_epoch().count())
        .add_text("exchange", message_.exchange())
        .add_array("routing-keys", keys.view());
  }

  static FieldTable counted_again(TableView earlier) {
    FieldTable entry;
    for (const auto& [name, value] : earlier) {
      name == "count" ? entry.add_integer(name, value.integer().value_or(0) + 1)
                      : entry.add(name, value);
    }
    return entry;
  }

  // One entry for each queue and reason, the latest first.
  FieldArray updated_history() const {
    const amqp::ArrayView earlier =
        has_died_before()
            ? properties_.header_fields().find(history_key).value_or(FieldValue{}).array()
            : amqp::ArrayView{};
    std::optional<FieldTable> repeated;
    std::vector<FieldValue> others;
    for (const amqp::Field& item : earlier) {
      const TableView entry = item.value.table();
      if (entry.find_text("queue") == source_.name() && entry.find_text("reason") == reason_) {
        repeated = counted_again(entry);
      } else {
        others.push_back(item.value);
      }
    }
    FieldArray history;
    history.add_table({}, (repeated ? *repeated : first_entry()).view());
    for (const FieldValue other : others) history.add({}, other);
    return history;
  }

  FieldTable updated_headers() const {
    FieldTable ours;
    ours.add_array(history_key, history_.view());
    const auto add_summary = [&](const std::string& prefix) {
      ours.add_text(prefix + "exchange", message_.exchange())
          .add_text(prefix + "queue", source_.name())
          .add_text(prefix + "reason", reason_);
    };
    if (!has_died_before()) add_summary("x-first-death-");
    add_summary("x-last-death-");
    return amqp::overlay(properties_.header_fields(), ours.view());
  }

  const amqp::Message& message_;
  amqp::Properties properties_;
  TableView notes_;
  const Queue& source_;
  std::string_view reason_;
  WallTime now_;
  FieldArray history_;
};

// One dead letter, and those that it makes in turn where a full queue refuses it.
class Cascade {
 public:
  Cascade(Context& context, Topology& topology, Router& router)
      : context_(context), topology_(topology), router_(router) {}

  void run(const DeadLetter& first) {
    route(first);
    while (!context_.dead_letters.empty()) {
      for (const DeadLetter& letter : std::exchange(context_.dead_letters, {})) route(letter);
    }
  }

 private:
  void route(const DeadLetter& letter) {
    const std::string name = letter.source->options().dead_letter_exchange.value_or("");
    Exchange* const exchange = topology_.find_exchange(name);
    const std::string_view obstacle =
        exchange == nullptr ? "does not exist" : offer(letter, *exchange);
    if (obstacle.empty()) return;
    letter.source->count_dropped_dead_letter(fmt::format("exchange '{}' {}", name, obstacle));
  }

  // Returns why no queue took the letter, or nothing if one did.
  std::string_view offer(const DeadLetter& letter, Exchange& exchange) {
    const Death death{letter, context_.now.wall};
    amqp::MessageRef message = death.successor(exchange.definition().name);
    Traits traits = death.traits();
    // What a quorum queue kept on disk stays there, whatever its delivery mode.
    traits.persistent = traits.persistent || letter.source->options().stores_all();

    std::string_view obstacle = "routes it to no queue";
    std::size_t copies = 0;
    const Route& route = router_.route(exchange, *message);
    for (std::size_t index = 0; index < route.queues.size(); ++index) {
      // With nobody to tell of a bad x-delay, the letter goes on undelayed.
      if (index == route.first_delayed) std::ignore = apply_exchange_delay(message, traits);
      Queue* const queue = route.queues[index];
      if (death.would_loop_in(queue->name())) {
        obstacle = "routes it in a cycle";
      } else if (!refusers_.contains(queue) && queue->publish_held_back(message, traits)) {
        queue->deliver_if_fleeting(traits);
        ++copies;
      } else {
        refusers_.insert(queue);
        obstacle = "routes it to a full queue";
      }
    }
    context_.use_disk_for_move(copies * message->copied_bytes());
    return copies > 0 ? std::string_view{} : obstacle;
  }

  Context& context_;
  Topology& topology_;
  Router& router_;
  // Each is asked once, or full queues that lead to each other would be tried in every order.
  std::set<const Queue*> refusers_;
};

}  // namespace

std::optional<std::string_view> queue_of_last_death(const amqp::Message& message) {
  return last_death_in(amqp::Properties::of(message.properties()).header_fields())
      .find_text("queue");
}

// With its history, a second life's deaths would look like a cycle, and it would be dropped.
amqp::MessageRef revived(const amqp::Message& message) {
  auto properties = amqp::Properties::of(message.properties());
  const TableView death = last_death_in(properties.header_fields());
  const amqp::ArrayView keys = death.find("routing-keys").value_or(FieldValue{}).array();
  // A client can have written them.
  const auto name_or = [](std::optional<std::string_view> name, std::string_view otherwise) {
    return name && name->size() <= amqp::max_short_string ? *name : otherwise;
  };
  const std::string_view exchange = name_or(death.find_text("exchange"), message.exchange());
  const std::string_view key =
      name_or(keys.begin() == keys.end() ? std::nullopt : (*keys.begin()).value.text(),
              message.routing_key());

  const FieldTable headers =
      amqp::without(properties.header_fields(), {history_key, "x-delivery-count"});
  if (properties.headers) properties.headers = headers.view();
  return message.with({exchange, key, properties.encode(), {}});
}

void route_dead_letters(Context& context, Topology& topology, Router& router) {
  for (const DeadLetter& letter : std::exchange(context.dead_letters, {})) {
    Cascade{context, topology, router}.run(letter);
  }
  context.dead_letter_bytes_at_most = 0;
}

}  // namespace routing
