#include "routing/stream/log.hpp"

namespace routing {

void Log::recover(const StreamSummary& summary) {
  summary_ = summary;
  end_ = summary.next;
}

double Log::compaction_backlog() const {
  constexpr double most_messages = 250'000;
  constexpr double most_weight = 32 * mib;
  const Offset messages = summary_.next - std::max(summary_.compacted, summary_.head);
  return std::max(static_cast<double>(messages) / most_messages,
                  static_cast<double>(summary_.weight - summary_.compacted_weight) / most_weight);
}

bool Log::fits_in_open_chunk(const amqp::Message& message) const {
  if (unwritten_.empty()) return false;
  const LogEntry& open = unwritten_.back().entry;
  return !open.has_large_body && message.large_body() == nullptr &&
         open.size < max_chunk_messages && open_bytes_ + message.footprint() <= max_chunk_bytes;
}

void Log::append(amqp::MessageRef&& message) {
  if (!fits_in_open_chunk(*message)) {
    unwritten_.push_back({{.first = summary_.next}});
    open_bytes_ = 0;
  }
  open_bytes_ += message->footprint();
  context_.journal.add_bytes(message->footprint());

  // A seek by time is a binary search, so a clock that is set back must not show.
  const WallTime time = summary_.newest = std::max(summary_.newest, context_.now.wall);
  const auto body_size = static_cast<std::uint32_t>(message->body().size());
  if (summary_.messages.count == 0) summary_.oldest = time;
  ++summary_.next;
  summary_.messages += {1, body_size};
  summary_.weight += weight_of(*message);
  unwritten_.back().add({std::move(message), time, never, body_size});

  changed();
  if (followers > 0) context_.journal.hurry(context_.journal.pending());
}

void Log::write() {
  Journal& journal = context_.journal;
  journal.record(Space::durable, PutStream{summary_});
  if (unwritten_.empty()) return;
  for (LogChunk& chunk : unwritten_) {
    const ChunkKey key{summary_.queue, stream_lane, chunk.entry.first};
    journal.record(Space::durable, PutLogEntry{summary_.queue, chunk.entry});
    journal.record(Space::durable, PutChunk{Space::durable, key,
                                            followers > 0 ? chunk.slots : std::move(chunk.slots)});
  }
  if (followers == 0) unwritten_.clear();
  uncommitted_.push_back({journal.pending(), summary_.next, std::exchange(unwritten_, {})});
  journal.await(commit_alarm_, uncommitted_.front().batch);
}

void Log::note_commits() {
  Uncommitted first = std::move(uncommitted_.front());
  uncommitted_.pop_front();
  end_ = first.end;
  on_commit_(std::move(first.chunks));
  if (!uncommitted_.empty()) context_.journal.await(commit_alarm_, uncommitted_.front().batch);
}

void Log::erase() {
  writer_.link.unlink();
  commit_alarm_.cancel();
  unwritten_.clear();
  uncommitted_.clear();
  if (summary_.next > 0) {
    // The head may be in the middle of a chunk.
    const Offset from = summary_.head - std::min<Offset>(summary_.head, max_chunk_messages);
    edit(Discard{Space::durable, summary_.queue, stream_lane, {from, summary_.next}});
    edit(DeleteStream{summary_.queue});
  }
  summary_ = {summary_.queue, end_, end_};
}

void Log::edit(Change change) {
  context_.journal.record(Space::durable, std::move(change));
  last_edit_ = context_.journal.pending();
}

void Log::remove(LogEntry& entry, const LogPlace& place) {
  entry.removed.set(place.index);
  entry.messages -= {1, place.body_size};
  entry.weight -= place.weight;
  summary_.messages -= {1, place.body_size};
  summary_.weight -= place.weight;
  if (place.offset < summary_.compacted) summary_.compacted_weight -= place.weight;
  has_stale_head_ = has_stale_head_ || place.offset == summary_.head;
  changed();
}

void Log::remove(LogChunk& chunk, std::size_t index) {
  remove(chunk.entry, chunk.place_of(index));
  chunk.slots[index] = {.state = SlotState::settled};
}

void Log::remove_all(LogEntry& entry) {
  summary_.messages -= std::exchange(entry.messages, {});
  summary_.weight -= std::exchange(entry.weight, 0);
  has_stale_head_ = true;
  changed();
}

void Log::store(const LogEntry& entry) {
  entry.messages.count == 0 ? edit(DeleteLogEntry{summary_.queue, entry})
                            : edit(PutLogEntry{summary_.queue, entry});
}

// So all rewrites of a chunk together write less than it first held.
bool Log::is_sparse(const LogEntry& entry) {
  return entry.messages.count > 0 && entry.stored_weight >= std::max(2 * entry.weight, kib);
}

void Log::store(LogChunk&& chunk) {
  LogEntry& entry = chunk.entry;
  if (is_sparse(entry)) {
    context_.journal.add_bytes(entry.weight);
    context_.use_disk_for_move(entry.weight);
    edit(PutChunk{Space::durable,
                  {summary_.queue, stream_lane, entry.first},
                  std::move(chunk.slots),
                  std::exchange(entry.stored_weight, entry.weight)});
  }
  store(entry);
}

void Log::set_latest(SetLatest&& keys) {
  if (keys.keys.empty()) return;
  keys.queue = summary_.queue;
  std::size_t bytes = 0;
  for (const auto& key : keys.keys) bytes += sizeof key + key.first.size();
  context_.journal.add_bytes(bytes);
  context_.use_disk_for_move(bytes);
  edit(std::move(keys));
}

void Log::raise_head(Offset head) {
  if (head <= summary_.head) return;
  summary_.head = head;
  changed();
}

void Log::set_oldest(Offset head, WallTime enqueued_at) {
  raise_head(head);
  if (std::exchange(summary_.oldest, enqueued_at) != enqueued_at) changed();
  has_stale_head_ = false;
}

void Log::raise_compacted(Offset compacted, std::uint64_t weight) {
  summary_.compacted = compacted;
  summary_.compacted_weight += weight;
  changed();
}

void Log::set_tombstones(SequenceRange tombstones) {
  summary_.tombstones = tombstones;
  changed();
}

}  // namespace routing
