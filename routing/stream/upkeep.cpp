#include "routing/stream/upkeep.hpp"

namespace routing {

Upkeep::Upkeep(Context& context, Log& log, LogReads& reads, const StreamOptions& options,
               std::function<Offset()> all_have_passed)
    : context_(context),
      log_(log),
      options_(options),
      read_(reads, [this](Page&& page) { accept(std::move(page)); }) {
  duties_.push_back(make_retention(*this));
  if (!options.compacts()) return;
  duties_.push_back(make_compaction(*this));
  duties_.push_back(make_tombstone_removal(*this, std::move(all_have_passed)));
}

void Upkeep::work() {
  const Now now = context_.now;
  for (std::size_t tried = 0; tried < duties_.size(); ++tried) {
    if (read_.is_pending() || context_.stopping) return;
    Duty& duty = *duties_[turn_++ % duties_.size()];
    if (const WallTime due = duty.due(); due > now.wall) {
      duty.begins_at_.reset();
      if (due != never) context_.deadlines.set_no_later_than(due_alarm_, due);
      continue;
    }
    const SteadyTime begins_at = duty.begins_at_.value_or(now.steady + duty.pause_);
    if (begins_at > now.steady && !duty.is_urgent()) {
      duty.begins_at_ = begins_at;
      context_.timeouts.set_no_later_than(pause_alarm_, begins_at);
      continue;
    }
    duty.begins_at_.reset();
    duty.begin_step();
    review();
  }
}

void Upkeep::accept(Page&& page) {
  if (!page.failure.empty() || context_.stopping) return;
  std::exchange(on_page_, {})(std::move(page));
  review();
}

void Upkeep::Duty::read_after(CommitId after, Read::What what, std::size_t max_bytes,
                              OnPage on_page) {
  owner_.on_page_ = std::move(on_page);
  owner_.read_.ask(std::move(what), max_bytes, after);
}

}  // namespace routing
