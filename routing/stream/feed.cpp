#include "routing/stream/feed.hpp"

namespace routing {
namespace {

// A feed at the end of the log that has this much waiting is left to read the rest from the store.
constexpr std::size_t most_followed_bytes = 4 * mib;

}  // namespace

// A chunk in memory, which feeds at the end of the log share.
struct Feed::Loaded : LogChunk {
  Loaded(LogChunk&& chunk, Feeds& owner) : LogChunk(std::move(chunk)), feeds(owner) {
    for (const Slot& slot : slots) {
      bytes += sizeof slot + (slot.message ? slot.message->footprint() : 0);
    }
    feeds.memory_.charge(bytes);
    feeds.resident_ += entry.messages;
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() {
    feeds.memory_.refund(bytes);
    feeds.resident_ -= entry.messages;
  }

  Feeds& feeds;
  std::size_t bytes = sizeof(Loaded);
};

Feed::Feed(Feeds& feeds, const StreamStart& start, std::function<void()> on_page,
           std::function<void()> on_commit)
    : feeds_(feeds),
      on_page_(std::move(on_page)),
      on_commit_(std::move(on_commit)),
      read_(feeds.reads_, [this](Page&& page) { accept(std::move(page)); }) {
  using enum StreamStart::Kind;
  ++feeds_.log_.followers;
  const StreamSummary& log = feeds_.log_.summary();
  position_ = log.next;
  if (start.kind == last && log.next > 0) --position_;
  if (start.kind == offset) position_ = std::min(start.offset, log.next);
  if (start.kind == time || start.kind == age) {
    const WallTime since = start.kind == time ? start.time : feeds_.context_.now.wall - start.age;
    if (since <= log.newest) position_ = 0;
    if (log.oldest < since && since <= log.newest) since_ = since;
  }
  loaded_until_ = position_ = std::max(position_, log.head);
}

Feed::~Feed() { --feeds_.log_.followers; }

const Slot* Feed::peek() {
  const Log& log = feeds_.log_;
  position_ = std::max(position_, log.head());
  while (!buffer_.empty()) {
    const Loaded& chunk = *buffer_.front();
    for (position_ = std::max(position_, chunk.entry.first); position_ < chunk.entry.end();
         ++position_) {
      const Slot& slot = chunk.slots[position_ - chunk.entry.first];
      if (!slot.message || slot.enqueued_at < since_) continue;
      since_ = overdue;
      if (bytes_ <= last_page_bytes_ && on_commit_) fetch();
      return &slot;
    }
    pop();
  }
  if (position_ > loaded_until_) drop_buffer();
  position_ = loaded_until_;
  if (position_ >= log.summary().next) since_ = overdue;
  fetch();
  return nullptr;
}

void Feed::seek(Offset offset) {
  const Offset buffered_from = buffer_.empty() ? position_ : buffer_.front()->entry.first;
  const bool is_at_hand = std::min(buffered_from, position_) <= offset && offset <= loaded_until_;
  position_ = offset;
  if (!is_at_hand) drop_buffer();
}

void Feed::push(LoadedRef chunk) {
  bytes_ += chunk->bytes;
  buffer_.push_back(std::move(chunk));
  if (!buffer_link_.is_linked()) feeds_.with_buffer_.push_back(*this);
}

void Feed::pop() {
  bytes_ -= buffer_.front()->bytes;
  buffer_.pop_front();
  buffer_link_.unlink();
  if (!buffer_.empty()) feeds_.with_buffer_.push_back(*this);
}

void Feed::drop_buffer() {
  while (!buffer_.empty()) pop();
  loaded_until_ = position_;
  read_.cancel();
  tail_link_.unlink();
}

void Feed::fetch() {
  if (read_.is_pending() || tail_link_.is_linked()) return;
  const Log& log = feeds_.log_;
  if (loaded_until_ >= log.end()) return feeds_.at_tail_.push_back(*this);
  read_.ask(ReadLog{{loaded_until_, log.end()}, ReadLog::Detail::messages, since_},
            feeds_.context_.memory.page_size(log.followers), log.last_edit());
}

void Feed::accept(Page&& page) {
  if (page.failure.empty()) {
    const std::size_t before = bytes_;
    for (LogChunk& chunk : page.log) push(std::make_shared<Loaded>(std::move(chunk), feeds_));
    last_page_bytes_ = bytes_ - before;
    loaded_until_ = page.reached;
  }
  std::function{on_page_}();
}

void Feed::follow(const std::vector<LoadedRef>& committed) {
  for (const LoadedRef& chunk : committed) {
    if (chunk->entry.end() <= loaded_until_) continue;
    if (bytes_ > most_followed_bytes) break;
    loaded_until_ = chunk->entry.end();
    push(chunk);
  }
  if (loaded_until_ < feeds_.log_.end()) tail_link_.unlink();
  if (on_commit_) on_commit_();
}

void Feeds::hand_out(std::vector<LogChunk>&& committed) {
  if (at_tail_.empty()) return;
  std::vector<Feed::LoadedRef> shared;
  shared.reserve(committed.size());
  for (LogChunk& chunk : committed) {
    shared.push_back(std::make_shared<Feed::Loaded>(std::move(chunk), *this));
  }
  for (auto feed = at_tail_.begin(); feed != at_tail_.end();) (feed++)->follow(shared);
}

void Feeds::evict() {
  for (const std::size_t before = memory(); memory() == before;) with_buffer_.front().drop_buffer();
}

}  // namespace routing
