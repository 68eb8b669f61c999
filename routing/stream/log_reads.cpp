#include "routing/stream/log_reads.hpp"

namespace routing {
namespace {

// One is read while the other's page is on its way back.
constexpr std::size_t most_running = 2;
constexpr Duration between_looks_for_room = std::chrono::milliseconds{20};

}  // namespace

void PendingRead::ask(Read::What what, std::size_t max_bytes, CommitId after) {
  CHECK_INVARIANT(!is_pending());
  request_ = {reads_.queue_, std::move(what), max_bytes};
  after_ = after;
  reads_.waiting_.push_back(*this);
  reads_.send_waiting();
}

void PendingRead::cancel() {
  link_.unlink();
  if (request_.ticket != 0) reads_.running_.at(std::exchange(request_.ticket, 0)) = nullptr;
  set_failed(false);
}

void PendingRead::set_failed(bool has_failed) {
  if (std::exchange(has_failed_, has_failed) == has_failed) return;
  has_failed ? ++reads_.failing_ : --reads_.failing_;
  if (reads_.failing_ == 0) reads_.failure_.reset();
}

void LogReads::send_waiting() {
  while (!waiting_.empty() && running_.size() < most_running) {
    PendingRead& read = waiting_.front();
    waiting_.pop_front();
    read.request_.ticket = ++last_ticket_;
    running_.emplace(last_ticket_, &read);
    context_.journal.read(read.request_, read.after_);
  }
}

void LogReads::retry(Line& line) {
  waiting_.splice(waiting_.end(), line);
  send_waiting();
}

void LogReads::accept(Page&& page) {
  PendingRead* const read = running_.extract(page.read.ticket).mapped();
  send_waiting();
  if (read == nullptr) return;

  read->request_.ticket = 0;
  if (page.lacks_room) {
    without_room_.push_back(*read);
    context_.timeouts.set_no_later_than(room_alarm_, context_.now.steady + between_looks_for_room);
    return;
  }
  read->set_failed(!page.failure.empty());
  if (read->has_failed()) {
    to_retry_.push_back(*read);
    if (!failure_) failure_ = std::make_unique<FailedRead>(context_, [this] { retry(to_retry_); });
    failure_->note_failure(subject_, page.failure);
  }
  // A copy, since the call may destroy the read.
  std::function{read->on_page_}(std::move(page));
}

}  // namespace routing
