#include "storage/check/survey.hpp"

#include "routing/exchange/exchange.hpp"
#include "routing/queue/queue_options.hpp"
#include "storage/check/key_survey.hpp"
#include "storage/check/lane_survey.hpp"
#include "storage/check/stream_survey.hpp"
#include "storage/keys.hpp"
#include "storage/records.hpp"

namespace storage::check {
namespace {

using routing::QueueDefinition;
using routing::QueueId;

// The numbers that follow `scope` in the keys with any of these tags.
template <std::unsigned_integral Number>
std::set<Number> numbers_in(Salvage& store, std::initializer_list<Tag> tags, const Key& scope) {
  std::set<Number> numbers;
  for (const Tag tag : tags) {
    std::string prefix{scope.view()};
    prefix.front() = static_cast<char>(tag);
    for (std::string from = prefix; const auto key = store.first_key(from, past(prefix));) {
      if (is_well_formed(*key)) {
        numbers.insert(amqp::load<Number>(&(*key)[prefix.size()]));
        from = past(key->substr(0, prefix.size() + sizeof(Number)));
      } else {
        from = *key + '\0';
      }
    }
  }
  return numbers;
}

// What the lanes of one queue add up to.
struct QueueSurvey {
  void add(const LaneSurvey& lane) {
    intact += lane.rebuilt.messages.count;
    lost += lane.lost;
    repeated += lane.repeated;
    lacks_count =
        lacks_count || lane.uncounted > 0 || (lane.unreadable_chunks > 0 && lane.lost == 0);
    has_summary = has_summary || lane.has_summary;
    has_sound_indexes = has_sound_indexes && lane.has_sound_indexes;
    if (lane.rebuilt.messages.count > 0) {
      top_priority = std::max(top_priority, routing::priority_of(lane.rebuilt.lane));
    }
  }

  std::uint64_t intact = 0;
  std::uint64_t lost = 0;
  std::uint64_t repeated = 0;
  bool lacks_count = false;
  bool has_summary = false;
  bool has_sound_indexes = true;
  std::uint8_t top_priority = 0;
  bool is_stream = false;
  std::uint64_t lost_cursors = 0;
};

class HostSurvey {
 public:
  HostSurvey(Salvage& store, HostId host, const HostNamer& name_of, const Keep& keep,
             Report& report)
      : store_(store), host_(host), name_of_(name_of), keep_(keep), report_(report) {}

  void run() {
    read_exchanges();
    read_queue_definitions();
    for (const std::uint64_t id :
         numbers_in<std::uint64_t>(store_,
                                   {Tag::queue, Tag::lane, Tag::chunk, Tag::seen_summary,
                                    Tag::group, Tag::stream, Tag::cursor},
                                   Key{Tag::queue, host_})) {
      read_queue(QueueId{id});
    }
    read_bindings();
  }

 private:
  void say(std::string_view kind, std::string_view name, std::string_view finding) {
    report_.add("virtual host '{}', {} '{}': {}", name_of_(host_), kind, name, finding);
  }
  void say(std::string_view finding) {
    report_.add("virtual host '{}': {}", name_of_(host_), finding);
  }
  void keep(routing::Change change) {
    // Being asked is what gives a host that has lost its record a new one.
    if (!std::exchange(is_named_, true)) name_of_(host_);
    keep_(host_, std::move(change));
  }

  void read_exchanges() {
    const Key prefix{Tag::exchange, host_};
    store_.for_each_key(prefix, [&](const std::string& key) {
      const std::string name = key.substr(prefix.view().size());
      try {
        routing::ExchangeDefinition exchange = decode_exchange(store_.value_of(key));
        if (exchange.name != name || !routing::Exchange::make(exchange, name)) {
          throw DamageError("it is invalid");
        }
        exchange_names_.insert(name);
        keep(routing::PutExchange{std::move(exchange)});
      } catch (const DamageError& damage) {
        say("exchange", name, fmt::format("its definition is lost ({})", damage.what()));
      }
    });
  }

  void read_queue_definitions() {
    store_.for_each_key(Key{Tag::queue, host_}, [&](const std::string& key) {
      try {
        QueueDefinition queue = decode_queue(store_.value_of(key));
        if (key != Key{Tag::queue, host_, queue.id}.view() ||
            !routing::QueueOptions::parse(queue.arguments.view(), queue.name)) {
          return;
        }
        // Of two namesakes the older was deleted, and the record of that is lost.
        queues_.erase(std::exchange(queue_ids_[queue.name], queue.id));
        queues_.emplace(queue.id, std::move(queue));
      } catch (const DamageError&) {
        return;  // read_queue() reports it.
      }
    });
    const QueueId last{store_.number_at(Key{Tag::last_queue_id, host_}).value_or(0)};
    if (!queues_.empty() && queues_.rbegin()->first > last) say("its last queue id is too low");
  }

  void read_queue(QueueId id) {
    const bool is_defined = queues_.contains(id);
    QueueSurvey found = read_lanes(id, is_defined);
    read_stream(id, found);
    if (is_defined) {
      keep_queue(queues_.at(id), found);
      const bool is_whole = found.lost == 0 && found.repeated == 0 && !report_.has_lost_keys;
      keep_groups(queues_.at(id), is_whole);
      keep_seen_keys(queues_.at(id), is_whole);
    } else if (found.intact + found.lost > 0 || found.lacks_count) {
      const QueueDefinition queue = make_up_queue(id, found);
      say("queue", queue.name, "this name is made up, for a queue whose definition is lost");
      keep_queue(queue, found);
    } else if (found.has_summary || store_.contains(Key{Tag::queue, host_, id}) ||
               has_any(Key{Tag::seen_summary, host_, id}) || has_any(Key{Tag::group, host_, id})) {
      say("the definition of an empty queue is lost");
    }
  }

  QueueSurvey read_lanes(QueueId id, bool is_defined) {
    QueueSurvey found;
    for (const routing::LaneId lane_id :
         numbers_in<routing::LaneId>(store_, {Tag::lane, Tag::chunk}, Key{Tag::lane, host_, id})) {
      if (lane_id == routing::stream_lane) continue;
      // A made-up queue has no dead-letter exchange, and would drop a doomed message.
      LaneSurvey lane = survey_lane(store_, {host_, id, lane_id}, /*keeps_dooms=*/is_defined,
                                    [this](routing::Change change) { keep(std::move(change)); });
      found.add(lane);
      // A later delivery mark may be among what is lost.
      if (report_.has_lost_keys || lane.uncounted > 0)
        lane.rebuilt.delivery_mark = lane.rebuilt.next;
      if (lane.rebuilt.messages.count > 0) keep(routing::PutLane{lane.rebuilt});
    }
    return found;
  }

  void read_stream(QueueId id, QueueSurvey& found) {
    const auto keep_one = [this](routing::Change change) { keep(std::move(change)); };
    StreamSurvey stream = survey_stream(store_, host_, id, keep_one);
    found.add(stream.log);
    found.lost_cursors = stream.lost_cursors;
    found.is_stream = stream.rebuilt.messages.count > 0;
    const auto queue = queues_.find(id);
    const bool is_kept =
        queue == queues_.end()
            ? found.is_stream
            : routing::type_named_in(queue->second.arguments.view()) == routing::QueueType::stream;
    if (!is_kept) {
      found.has_sound_indexes &= !stream.log.has_summary && stream.cursors.empty();
      return;
    }
    if (stream.rebuilt.next > 0) keep(routing::PutStream{stream.rebuilt});
    for (routing::CursorRecord& cursor : stream.cursors) {
      if (report_.has_lost_keys) cursor.delivery_mark = stream.rebuilt.next;
      keep(routing::PutCursor{std::move(cursor)});
    }
  }

  QueueDefinition make_up_queue(QueueId id, const QueueSurvey& found) const {
    QueueDefinition queue{id, fmt::format("recovered-{}", static_cast<std::uint64_t>(id)), true};
    while (queue_ids_.contains(queue.name)) queue.name += '_';
    if (found.is_stream) {
      queue.arguments.add_text("x-queue-type", "stream");
    } else if (found.top_priority > 0) {
      queue.arguments.add_integer("x-max-priority", found.top_priority);
    }
    return queue;
  }

  void keep_queue(const QueueDefinition& queue, const QueueSurvey& found) {
    keep(routing::PutQueue{queue});
    ++report_.queues;
    report_.intact += found.intact;
    report_.lost += found.lost;
    report_.repeated += found.repeated;

    const std::size_t before = report_.findings.size();
    const auto tell = [&](std::string_view finding) { say("queue", queue.name, finding); };
    if (found.lost > 0)
      tell(fmt::format("messages lost: {}, intact: {}", found.lost, found.intact));
    if (found.repeated > 0) {
      tell(fmt::format("settled messages that are back: {}, or more if others are lost",
                       found.repeated));
    }
    if (found.lost_cursors > 0) tell(fmt::format("cursors lost: {}", found.lost_cursors));
    if (found.lacks_count) {
      report_.has_lost_keys = true;
      tell(fmt::format("its count of messages is lost or out of date; intact: {}", found.intact));
    }
    if (report_.findings.size() == before && !found.has_sound_indexes) {
      tell("its summary or indexes disagree with its messages");
    }
  }

  bool has_any(const Key& prefix) {
    return store_.first_key(std::string{prefix.view()}, past(prefix)).has_value();
  }

  void keep_groups(const QueueDefinition& queue, bool is_whole) {
    std::uint64_t damaged = 0;
    store_.for_each_key(Key{Tag::group, host_, queue.id}, [&](const std::string& key) {
      try {
        routing::GroupRecord group = decode_group(store_.value_of(key));
        if (key != group_key(host_, group.queue, group.id).view()) throw DamageError("misplaced");
        // A group would wait for ever for a leader that is lost.
        if (!is_whole) group.leader.reset();
        keep(routing::PutGroup{group});
      } catch (const DamageError&) {
        ++damaged;
      }
    });
    if (damaged > 0)
      say("queue", queue.name, fmt::format("groups whose order is lost: {}", damaged));
  }

  // If messages may be lost the keys are not kept, so that those can be published again.
  void keep_seen_keys(const QueueDefinition& queue, bool is_whole) {
    const Key key{Tag::seen_summary, host_, queue.id};
    if (!store_.contains(key)) return;
    try {
      const routing::SeenSummary summary = decode_seen_summary(store_.value_of(key));
      if (summary.queue != queue.id) throw DamageError("their summary is another queue's");
      if (!is_whole) return;
      keep(routing::PutSeenSummary{summary});
      for (auto number = summary.generations.from; number < summary.generations.to; ++number) {
        const Key prefix = generation_prefix(host_, queue.id, number);
        store_.for_each_key(prefix, [&](const std::string& seen) {
          keep(routing::PutSeenKeys{
              routing::Space::durable,
              queue.id,
              number,
              {{seen.substr(prefix.view().size()), decode_time(store_.value_of(seen))}}});
        });
      }
    } catch (const DamageError& damage) {
      say("queue", queue.name, fmt::format("deduplication keys are lost ({})", damage.what()));
    }
  }

  void read_bindings() {
    std::map<std::pair<std::string_view, std::string>, std::uint64_t> loose;
    std::uint64_t malformed = 0;
    store_.for_each_key(Key{Tag::binding, host_}, [&](const std::string& key) {
      try {
        routing::BindingDefinition binding = parse_binding_key(key);
        const bool to_queue = binding.kind == routing::DestinationKind::queue;
        if (!has_exchange(binding.source)) {
          ++loose[{"exchange", binding.source}];
        } else if (to_queue ? !queue_ids_.contains(binding.destination)
                            : !has_exchange(binding.destination)) {
          ++loose[{to_queue ? "queue" : "exchange", binding.destination}];
        } else {
          keep(routing::PutBinding{std::move(binding)});
        }
      } catch (const DamageError&) {
        ++malformed;
      }
    });
    for (const auto& [end, count] : loose) {
      say(end.first, end.second, fmt::format("it is lost, and so are its bindings: {}", count));
    }
    if (malformed > 0) say(fmt::format("malformed bindings: {}", malformed));
  }

  bool has_exchange(const std::string& name) const {
    return exchange_names_.contains(name) || routing::is_built_in_exchange(name);
  }

  Salvage& store_;
  HostId host_;
  const HostNamer& name_of_;
  const Keep& keep_;
  Report& report_;
  bool is_named_ = false;
  std::set<std::string> exchange_names_;
  std::map<std::string, QueueId> queue_ids_;
  std::map<QueueId, QueueDefinition> queues_;
};

}  // namespace

std::vector<routing::SetRecord> records_in(Salvage& store) {
  std::vector<routing::SetRecord> records;
  store.for_each_key(Key{Tag::record}, [&](const std::string& key) {
    try {
      records.push_back({key.substr(sizeof(Tag)), store.value_of(key)});
    } catch (const DamageError&) {
      records.push_back({key.substr(sizeof(Tag)), std::nullopt});
    }
  });
  return records;
}

void survey(Salvage& store, const HostNamer& name_of, const Keep& keep, Report& report) {
  survey_keys(store, report);
  for (const std::uint32_t host :
       numbers_in<std::uint32_t>(store,
                                 {Tag::binding, Tag::exchange, Tag::lane, Tag::queue, Tag::chunk,
                                  Tag::seen_summary, Tag::group, Tag::stream, Tag::cursor},
                                 Key{Tag::queue})) {
    HostSurvey{store, HostId{host}, name_of, keep, report}.run();
  }
}

}  // namespace storage::check
