#pragma once

#include <vector>

#include "routing/queue/queue.hpp"

namespace routing {

// What some publishes must know before they can be carried out: whether their queues have seen
// their deduplication keys. The answers stay in memory for as long as this lasts.
class KeyQuestions {
 public:
  bool empty() const { return questions_.empty(); }

  // `queues` holds pointers to queues.
  void ask(const auto& queues, const amqp::Message& message) {
    std::optional<std::string> key;
    for (const auto& queue : queues) {
      if (!queue->deduplicates()) continue;
      if (!key) key = deduplication_key(message);
      if (key->empty()) return;
      questions_.push_back(queue->seen_keys().ask(*key));
    }
  }

  // If they are not, `retry` runs when they may be.
  bool are_answered(Task& retry) {
    while (answered_ < questions_.size() && questions_[answered_].is_answered(retry)) ++answered_;
    return answered_ == questions_.size();
  }

  amqp::MaybeError failure() const {
    for (const SeenKeys::Question& question : questions_) {
      if (auto failure = question.failure()) return failure;
    }
    return {};
  }

 private:
  std::vector<SeenKeys::Question> questions_;
  std::size_t answered_ = 0;
};

}  // namespace routing
