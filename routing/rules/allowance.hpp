#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "amqp/message.hpp"

namespace routing {

// Memory that is set aside for one use, for all of a node's clients together. Any thread may use
// it.
class Allowance {
 public:
  // One holder's part, given back when this ends. It must not outlast its allowance.
  class Claim {
   public:
    explicit Claim(Allowance& allowance) : allowance_(&allowance) {}
    Claim(Claim&& other) noexcept
        : allowance_(other.allowance_), bytes_(std::exchange(other.bytes_, 0)) {}
    Claim& operator=(Claim&&) = delete;
    ~Claim() { set(0); }

    std::size_t bytes() const { return bytes_; }

    // For what is in memory already, and so cannot be refused.
    void set(std::size_t bytes) {
      // Unsigned arithmetic makes a fall come out right.
      if (bytes != bytes_) allowance_->used_ += bytes - std::exchange(bytes_, bytes);
    }

    // Changes nothing, and returns false, unless `spare` bytes then stay free.
    bool try_set(std::size_t bytes, std::size_t spare = 0) {
      std::atomic<std::size_t>& total = allowance_->used_;
      for (std::size_t used = total; used - bytes_ + bytes + spare <= allowance_->size_;) {
        if (!total.compare_exchange_weak(used, used - bytes_ + bytes)) continue;
        bytes_ = bytes;
        return true;
      }
      allowance_->has_refused_ = true;
      return false;
    }

    // Takes no more than it leaves free, so that a greedy holder keeps no modest one out.
    bool try_set_fairly(std::size_t bytes) { return try_set(bytes, bytes); }

   private:
    Allowance* allowance_;
    std::size_t bytes_ = 0;
  };

  static constexpr std::size_t unlimited = SIZE_MAX / 2;

  Allowance() = default;
  explicit Allowance(std::size_t size) : size_(size) {}

  std::size_t size() const { return size_; }
  std::size_t used() const { return used_; }
  bool is_half_used() const { return used_ > size_ / 2; }
  bool is_exceeded() const { return used_ > size_; }
  // Whether it has refused anyone since this was last asked.
  bool take_refusal() { return has_refused_.exchange(false); }

 private:
  std::size_t size_ = unlimited;
  std::atomic<std::size_t> used_{0};
  std::atomic<bool> has_refused_{false};
};

// The memory whose use is up to clients. Queued messages and writes have budgets instead, which
// the broker keeps by itself.
struct Allowances {
  Allowance bodies;        // Every large body, wherever it is.
  Allowance transactions;  // Publishes, until their commit is on disk.
  Allowance deliveries;    // The bookkeeping of those that are unacknowledged, and of groups.
  Allowance frames;        // Large ones that are half received.
  Allowance buffers;       // All else that is half received, or waits for a socket.
  Allowance intake;        // What has been read, until it is within its host's budgets.
  std::size_t largest_body = Allowance::unlimited;  // There is always room for one in time.
  std::atomic<bool> memory_is_low{false};           // As measured, whatever the cause.
  std::atomic<bool> disk_is_low{false};
  // Messages that the broker moves, as dead letters or to and from a wait, have no publisher to
  // block. They use this up, and each measurement renews it.
  std::atomic<std::int64_t> disk_for_moves{INT64_MAX};
};

// Makes `claim` last as long as the large body of `message`.
inline void attach(Allowance::Claim&& claim, const amqp::Message& message) {
  message.large_body()->claim = std::make_shared<Allowance::Claim>(std::move(claim));
}

}  // namespace routing
