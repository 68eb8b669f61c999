#pragma once

#include <array>
#include <memory>

#include "routing/core/context.hpp"
#include "routing/core/occasional.hpp"
#include "routing/core/string_map.hpp"

namespace routing {

// When one queue last took a message with each deduplication key.
//
// The keys are on disk. Memory has only those that someone is asking about and those that are not
// yet committed, and for these memory is right. Keys are written to the newest generation, and a
// whole generation is discarded once all its keys have run out.
class SeenKeys : public std::enable_shared_from_this<SeenKeys> {
  enum class Answer : std::uint8_t { awaited, known, unreadable };
  struct Sighting {
    SeenAt at;
    std::uint32_t holders = 0;
    Answer answer = Answer::awaited;
  };
  using Entry = StringMap<Sighting>::value_type;

 public:
  // Keeps the answer about one key in memory.
  class Question {
   public:
    Question(std::shared_ptr<SeenKeys> keys, Entry& entry);
    Question(Question&&) noexcept = default;
    Question& operator=(Question&&) = delete;
    ~Question();

    // If it is not, `retry` runs when it may be.
    bool is_answered(Task& retry) const;
    amqp::MaybeError failure() const;

   private:
    std::shared_ptr<SeenKeys> keys_;
    Entry* entry_;
  };

  // `subject` names the queue in an error.
  SeenKeys(Context& context, const QueueDefinition& queue, std::string subject, Duration ttl);

  void recover(const SeenSummary& summary);
  void set_ttl(Duration ttl);
  void erase();

  Question ask(std::string key);
  void accept(Page&& page);
  // These two require an answered question about the key.
  bool has_seen(std::string_view key, Space space) const;
  void remember(std::string_view key, Space space);

 private:
  void release(Entry& entry);
  void start_read();
  void write_fresh();
  void release_committed();
  void open_generation();
  void end_generation();
  void discard_below(Sequence generation);
  void record_summary();

  Context& context_;
  std::string subject_;
  Duration ttl_;
  SeenSummary summary_;
  bool is_durable_;
  bool has_summary_ = false;
  bool has_spilled_ = false;
  bool newest_has_keys_ = false;
  bool is_erased_ = false;
  Occasional unreadable_warning_;

  StringMap<Sighting> sightings_;
  // Each of these holds the entries that it points to.
  std::vector<Entry*> unasked_;
  std::vector<Entry*> being_read_;
  std::array<std::vector<Entry*>, 2> fresh_;  // By space.
  std::vector<std::pair<CommitId, std::vector<Entry*>>> uncommitted_;

  TaskList waiters_;
  Task reader_{[this] { start_read(); }};
  Task writer_{[this] { write_fresh(); }};
  Alarm<CommitId> commit_alarm_{[this] { release_committed(); }};
  Alarm<WallTime> generation_alarm_{[this] { end_generation(); }};
};

}  // namespace routing
