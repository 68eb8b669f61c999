#pragma once

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace server::cluster {

// A thread that takes a step, rests, and takes the next, until it is destroyed.
class Worker {
 public:
  Worker(const char* name, std::function<void()> step) : name_(name), step_(std::move(step)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  void start() {
    thread_ = std::thread{[this] {
      pthread_setname_np(pthread_self(), name_);
      while (!is_stopping()) step_();
    }};
  }
  // For a step. It ends early if the worker is woken or stopped.
  void rest(std::chrono::milliseconds time) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, time, [this] { return is_woken_ || is_stopping_; });
    is_woken_ = false;
  }
  void wake() { set(is_woken_); }
  // No step follows the one under way.
  void ask_to_stop() { set(is_stopping_); }
  void stop() {
    ask_to_stop();
    if (thread_.joinable()) thread_.join();
  }
  bool is_stopping() const {
    const std::lock_guard lock{mutex_};
    return is_stopping_;
  }

 private:
  void set(bool& flag) {
    const std::lock_guard lock{mutex_};
    flag = true;
    changed_.notify_one();
  }

  const char* name_;
  std::function<void()> step_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool is_woken_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace server::cluster
