#pragma once

#include <memory>
#include <vector>

#include "routing/stream/log.hpp"
#include "routing/stream/log_reads.hpp"
#include "routing/stream/stream_options.hpp"

namespace routing {

// Removes a stream's messages in the background. One duty works at a time, a page at a step, and
// each read waits for the commit of the edits before it: so no duty ever sees a stale entry.
class Upkeep {
 public:
  using OnPage = std::function<void(Page&&)>;

  class Duty {
   public:
    // It begins `pause` after it falls due, so that one step covers many messages.
    Duty(Upkeep& owner, Duration pause)
        : context(owner.context_),
          log(owner.log_),
          options(owner.options_),
          owner_(owner),
          pause_(pause) {}
    Duty(const Duty&) = delete;
    Duty& operator=(const Duty&) = delete;
    virtual ~Duty() = default;

    // `never` if it has nothing to do.
    virtual WallTime due() const = 0;
    virtual bool is_urgent() const { return false; }
    // The step is over when neither this nor a page leads to another read.
    virtual void begin_step() = 0;

   protected:
    void read(Read::What what, std::size_t max_bytes, OnPage on_page) {
      read_after(log.last_edit(), std::move(what), max_bytes, std::move(on_page));
    }
    void read_after(CommitId after, Read::What what, std::size_t max_bytes, OnPage on_page);
    // Has the next step begin without a pause.
    void hurry() { begins_at_ = context.now.steady; }

    Context& context;
    Log& log;
    const StreamOptions& options;

   private:
    friend class Upkeep;
    Upkeep& owner_;
    Duration pause_;
    std::optional<SteadyTime> begins_at_;
  };

  // `all_have_passed` gives an offset that every reader and cursor has reached.
  Upkeep(Context& context, Log& log, LogReads& reads, const StreamOptions& options,
         std::function<Offset()> all_have_passed);

  // To be called when the log or the options have changed.
  void review() { context_.queue_work.add(work_); }
  bool is_stuck() const { return read_.has_failed(); }

 private:
  void work();
  void accept(Page&& page);

  Context& context_;
  Log& log_;
  const StreamOptions& options_;
  std::vector<std::unique_ptr<Duty>> duties_;
  std::size_t turn_ = 0;
  OnPage on_page_;
  PendingRead read_;
  Task work_{[this] { work(); }};
  Alarm<WallTime> due_alarm_{[this] { review(); }};
  Alarm<SteadyTime> pause_alarm_{[this] { review(); }};
};

// In retention.cpp and compaction.cpp.
std::unique_ptr<Upkeep::Duty> make_retention(Upkeep& owner);
std::unique_ptr<Upkeep::Duty> make_compaction(Upkeep& owner);
std::unique_ptr<Upkeep::Duty> make_tombstone_removal(Upkeep& owner,
                                                     std::function<Offset()> all_have_passed);

}  // namespace routing
