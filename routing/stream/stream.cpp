#include "routing/stream/stream.hpp"

namespace routing {

using amqp::ReplyCode;

Stream::Stream(Context& context, QueueId queue, std::string subject, StreamOptions options,
               Count count)
    : context_(context),
      subject_(std::move(subject)),
      options_(std::move(options)),
      count_(std::move(count)),
      log_(context, queue,
           [this](std::vector<LogChunk>&& committed) {
             feeds_.hand_out(std::move(committed));
             if (upkeep_) upkeep_->review();
           }),
      reads_(context, queue, subject_),
      feeds_(context, log_, reads_),
      upkeep_(std::in_place, context, log_, reads_, options_,
              [this] { return slowest_position(); }) {}

void Stream::recover(const StreamSummary& summary) {
  log_.recover(summary);
  if (upkeep_) upkeep_->review();
}

void Stream::recover(const CursorRecord& record) { add_cursor(record.name)->recover(record); }

void Stream::set_options(StreamOptions options) {
  options_ = std::move(options);
  if (upkeep_) upkeep_->review();
}

void Stream::add_to(QueueLoad& load, Now now) const {
  const StreamSummary& summary = log_.summary();
  load.persistent += summary.messages;
  load.resident += feeds_.resident();
  load.memory += sizeof *this + feeds_.memory() + cursors_.size() * sizeof(NamedCursor);
  if (summary.messages.count > 0) load.oldest_age = std::max(now.wall - summary.oldest, Duration{});
}

StreamReport Stream::report() const {
  const StreamSummary& summary = log_.summary();
  StreamReport report{summary.head, summary.next, summary.weight, cursors_.size()};
  if (options_.compacts()) report.compacted = std::max(summary.compacted, summary.head);
  for (const auto& [name, cursor] : cursors_) {
    report.longest_lag = std::max(report.longest_lag, {summary.next - cursor->position()});
  }
  return report;
}

// Or neither its size nor its limit would mean anything. A compaction that is stuck holds up
// nobody.
bool Stream::slows_publishers() const {
  return options_.compacts() && log_.compaction_backlog() > 1 && upkeep_ && !upkeep_->is_stuck();
}

void Stream::append(amqp::MessageRef&& message) {
  log_.append(std::move(message));
  if (slows_publishers()) context_.publisher_must_wait_in = &publishers_;
}

void Stream::accept(Page&& page) {
  reads_.accept(std::move(page));
  if (!slows_publishers()) context_.client_work.take_all_from(publishers_);
}

void Stream::erase() {
  if (context_.publisher_must_wait_in == &publishers_) context_.publisher_must_wait_in = nullptr;
  context_.client_work.take_all_from(publishers_);
  upkeep_.reset();
  context_.cursor_count -= cursors_.size();
  for (const auto& [name, cursor] : std::exchange(cursors_, {})) cursor->erase();
  log_.erase();
}

void Stream::rest() {
  for (const auto& [name, cursor] : cursors_) cursor->rest();
}

std::shared_ptr<NamedCursor> Stream::add_cursor(const std::string& name) {
  ++context_.cursor_count;
  return cursors_[name] = std::make_shared<NamedCursor>(context_, log_, feeds_, name);
}

amqp::Result<std::shared_ptr<NamedCursor>> Stream::cursor(const std::string& name,
                                                          const StreamStart& start) {
  if (const auto found = cursors_.find(name); found != cursors_.end()) return found->second;
  if (const std::size_t limit = context_.settings.limits.cursors; context_.cursor_count >= limit) {
    return amqp::error(ReplyCode::precondition_failed,
                       "cannot make cursor '{}': cursor limit in vhost '{}' ({}) is reached", name,
                       context_.settings.name, limit);
  }
  auto made = add_cursor(name);
  made->move_to(start);
  return made;
}

amqp::MaybeError Stream::delete_cursor(const std::string& name) {
  const auto found = cursors_.find(name);
  if (found == cursors_.end()) {
    return amqp::error(ReplyCode::not_found, "no cursor '{}' of {}", name, subject_);
  }
  if (found->second->has_members()) {
    return amqp::error(ReplyCode::precondition_failed, "cursor '{}' of {} in use", name, subject_);
  }
  found->second->erase();
  cursors_.erase(found);
  --context_.cursor_count;
  return {};
}

amqp::MaybeError Stream::check_readable(const NamedCursor& cursor) const {
  return cursor.is_stuck() ? amqp::MaybeError{unreadable(subject_)} : std::nullopt;
}

Offset Stream::slowest_position() const {
  Offset slowest = log_.summary().next;
  for (const StreamReader& reader : readers_) slowest = std::min(slowest, reader.position());
  for (const auto& [name, cursor] : cursors_) slowest = std::min(slowest, cursor->position());
  return slowest;
}

}  // namespace routing
