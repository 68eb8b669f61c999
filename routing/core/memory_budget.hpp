#pragma once

#include <functional>

#include "routing/core/intrusive.hpp"
#include "routing/types.hpp"

namespace routing {

// The memory that a host's queued messages may take. Any queue may use what is free; when it
// runs out, those that hold more than an equal share give some back.
class MemoryBudget {
 public:
  // One queue's use of the budget.
  class Account {
   public:
    // `evict` must refund something each time it is called, and returns how many bytes it had
    // to write to do so.
    Account(MemoryBudget& budget, std::function<std::size_t()> evict)
        : budget_(budget), evict_(std::move(evict)) {}
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { refund(bytes_); }

    void charge(std::size_t bytes) {
      if (!link_.is_linked()) budget_.admit(*this);
      bytes_ += bytes;
      budget_.used_ += bytes;
    }
    void refund(std::size_t bytes) {
      bytes_ -= bytes;
      budget_.used_ -= bytes;
      if (bytes_ == 0 && link_.is_linked()) budget_.dismiss(*this);
    }
    std::size_t bytes() const { return bytes_; }

   private:
    friend class MemoryBudget;
    MemoryBudget& budget_;
    std::function<std::size_t()> evict_;
    std::size_t bytes_ = 0;
    ListLink link_;
  };

  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  void set_limit(std::size_t limit) { limit_ = limit; }
  std::size_t limit() const { return limit_; }
  std::size_t used() const { return used_; }
  bool exceeded() const { return used_ > limit_; }
  // How much one queue should read at a time, or each of so many readers that it has.
  std::size_t page_size(std::size_t readers = 1) const;
  // Evicts until there is some room, or until a batch's worth has been written.
  void make_room();

 private:
  void admit(Account& account) {
    accounts_.push_back(account);
    ++account_count_;
  }
  void dismiss(Account& account) {
    account.link_.unlink();
    --account_count_;
  }

  std::size_t limit_;
  std::size_t used_ = 0;
  List<Account, &Account::link_> accounts_;  // Those that hold anything.
  std::size_t account_count_ = 0;
};

}  // namespace routing
