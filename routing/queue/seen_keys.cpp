#include "routing/queue/seen_keys.hpp"

#include <algorithm>

namespace routing {
namespace {

constexpr std::size_t most_keys_per_read = 4096;
// Each generation costs a sweep, so a short time to live does not make them shorter than this.
constexpr Duration shortest_generation = std::chrono::seconds{30};

// A key is held here, and copied for a read or for a write.
std::size_t memory_for(std::string_view key) {
  constexpr std::size_t overhead = 160;
  return 2 * key.size() + overhead;
}

}  // namespace

SeenKeys::Question::Question(std::shared_ptr<SeenKeys> keys, Entry& entry)
    : keys_(std::move(keys)), entry_(&entry) {
  ++entry.second.holders;
  keys_->context_.key_question_bytes += memory_for(entry.first);
}

SeenKeys::Question::~Question() {
  if (!keys_) return;
  keys_->context_.key_question_bytes -= memory_for(entry_->first);
  keys_->release(*entry_);
}

bool SeenKeys::Question::is_answered(Task& retry) const {
  if (entry_->second.answer != Answer::awaited || keys_->is_erased_) return true;
  keys_->waiters_.add(retry);
  return false;
}

amqp::MaybeError SeenKeys::Question::failure() const {
  if (entry_->second.answer != Answer::unreadable) return {};
  return amqp::error(
      amqp::ReplyCode::internal_error,
      "the deduplication keys of {} are damaged or cannot be read; see the broker's log",
      keys_->subject_);
}

SeenKeys::SeenKeys(Context& context, const QueueDefinition& queue, std::string subject,
                   Duration ttl)
    : context_(context),
      subject_(std::move(subject)),
      ttl_(ttl),
      summary_{queue.id},
      is_durable_(queue.durable) {}

void SeenKeys::recover(const SeenSummary& summary) {
  summary_ = summary;
  has_summary_ = newest_has_keys_ = true;
  set_ttl(ttl_);
}

void SeenKeys::set_ttl(Duration ttl) {
  ttl_ = ttl;
  if (summary_.generations.empty()) return;
  context_.deadlines.set(generation_alarm_,
                         summary_.newest_since + std::max(ttl_, shortest_generation));
}

void SeenKeys::erase() {
  is_erased_ = true;
  writer_.link.unlink();
  reader_.link.unlink();
  generation_alarm_.cancel();
  discard_below(summary_.generations.to);
  if (has_summary_) context_.journal.record(Space::durable, DeleteSeenSummary{summary_.queue});
  context_.client_work.take_all_from(waiters_);
}

SeenKeys::Question SeenKeys::ask(std::string key) {
  const auto [entry, is_new] = sightings_.try_emplace(std::move(key));
  if (is_new && summary_.generations.empty()) {
    entry->second.answer = Answer::known;
  } else if (is_new) {
    ++entry->second.holders;
    unasked_.push_back(&*entry);
    context_.client_work.add(reader_);
  }
  return {shared_from_this(), *entry};
}

void SeenKeys::release(Entry& entry) {
  if (--entry.second.holders == 0) sightings_.erase(sightings_.find(entry.first));
}

// The read waits for no commit: a key that is not yet committed is in memory, and not asked for.
void SeenKeys::start_read() {
  if (!being_read_.empty() || unasked_.empty()) return;
  const auto end =
      unasked_.begin() + static_cast<std::ptrdiff_t>(std::min(unasked_.size(), most_keys_per_read));
  being_read_.assign(unasked_.begin(), end);
  unasked_.erase(unasked_.begin(), end);

  auto keys = std::make_shared<std::vector<std::string>>();
  keys->reserve(being_read_.size());
  for (const Entry* const entry : being_read_) keys->push_back(entry->first);
  context_.journal.read({summary_.queue, ReadSeen{summary_.generations, std::move(keys)}}, {});
}

void SeenKeys::accept(Page&& page) {
  const bool has_failed = !page.failure.empty();
  if (has_failed && unreadable_warning_.is_due(context_.now.steady)) {
    context_.warnings.push_back(fmt::format(
        "{} refuses publishes, since its deduplication keys are damaged or cannot be read: {}. "
        "Stop the broker and run `leveret check` (logged once a minute)",
        subject_, page.failure));
  }
  const std::vector<Entry*> answered = std::exchange(being_read_, {});
  for (std::size_t index = 0; index < answered.size(); ++index) {
    Sighting& sighting = answered[index]->second;
    sighting.answer = has_failed ? Answer::unreadable : Answer::known;
    if (!has_failed) sighting.at = page.seen_at.at(index);
    release(*answered[index]);
  }
  context_.client_work.take_all_from(waiters_);
  context_.client_work.add(reader_);
}

// A transient original cannot stand in for a message whose confirm promises the disk.
bool SeenKeys::has_seen(std::string_view key, Space space) const {
  const auto entry = sightings_.find(key);
  CHECK_INVARIANT(entry != sightings_.end() && entry->second.answer == Answer::known);
  const auto is_recent = [&](WallTime at) { return at != never && context_.now.wall < at + ttl_; };
  const SeenAt& seen = entry->second.at;
  return is_recent(seen.durable) || (space == Space::spill && is_recent(seen.spill));
}

void SeenKeys::remember(std::string_view key, Space space) {
  if (summary_.generations.empty()) open_generation();
  newest_has_keys_ = true;
  has_spilled_ = has_spilled_ || space == Space::spill;

  Entry& entry = *sightings_.find(key);
  entry.second.at.in(space) = context_.now.wall;
  ++entry.second.holders;
  fresh_[static_cast<std::size_t>(space)].push_back(&entry);
  context_.journal.add_bytes(memory_for(key));
  context_.journal.record_later(space, writer_);
}

void SeenKeys::write_fresh() {
  Journal& journal = context_.journal;
  for (const Space space : {Space::durable, Space::spill}) {
    std::vector<Entry*> entries = std::exchange(fresh_[static_cast<std::size_t>(space)], {});
    if (entries.empty()) continue;
    PutSeenKeys change{space, summary_.queue, summary_.generations.to - 1};
    change.keys.reserve(entries.size());
    for (Entry* const entry : entries) {
      change.keys.push_back({entry->first, entry->second.at.in(space)});
    }
    journal.record(space, std::move(change));
    uncommitted_.emplace_back(journal.pending(), std::move(entries));
    journal.await(commit_alarm_, journal.pending());
  }
}

void SeenKeys::release_committed() {
  auto batch = uncommitted_.begin();
  for (; batch != uncommitted_.end() && context_.journal.is_committed(batch->first); ++batch) {
    for (Entry* const entry : batch->second) release(*entry);
  }
  uncommitted_.erase(uncommitted_.begin(), batch);
  if (!uncommitted_.empty()) context_.journal.await(commit_alarm_, uncommitted_.front().first);
}

void SeenKeys::open_generation() {
  ++summary_.generations.to;
  summary_.newest_since = context_.now.wall;
  newest_has_keys_ = false;
  record_summary();
  set_ttl(ttl_);
}

// A time to live has passed since the newest generation began, so all before it have run out.
void SeenKeys::end_generation() {
  // Keys that are still to be written belong to the generation that ends.
  write_fresh();
  if (newest_has_keys_) {
    discard_below(summary_.generations.to - 1);
    open_generation();
  } else {
    discard_below(summary_.generations.to);
    record_summary();
  }
}

void SeenKeys::discard_below(Sequence generation) {
  const SequenceRange ended{std::exchange(summary_.generations.from, generation), generation};
  if (ended.empty()) return;
  for (const Space space : {Space::durable, Space::spill}) {
    if (space == Space::durable ? is_durable_ : has_spilled_) {
      context_.journal.record(space, Discard{space, summary_.queue, seen_keys_lane, ended});
    }
  }
}

void SeenKeys::record_summary() {
  if (!is_durable_) return;
  has_summary_ = true;
  context_.journal.record(Space::durable, PutSeenSummary{summary_});
}

}  // namespace routing
