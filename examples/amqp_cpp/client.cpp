#include "client.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace {

// Must come before the connection, whose resolver thread would otherwise take the signals.
int catch_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const int descriptor = signalfd(-1, &signals, SFD_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "signalfd");
  return descriptor;
}

AMQP::Address broker_address() {
  AMQP::Address address(setting("AMQP_URL", "amqp://guest:guest@localhost:5672/"));
  // AMQP-CPP accepts any certificate unless the handler checks it.
  if (address.secure()) throw std::runtime_error("this example does not support amqps://");
  return address;
}

}  // namespace

std::string setting(const char* variable, const char* fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

Client::Client() : signals_(catch_signals()), connection_(this, broker_address()) {
  channel_.onError([this](const char* message) { fail(message); });
}

Client::~Client() { ::close(signals_); }

bool Client::run() {
  while (!finished_) {
    wait_for_events();
    keep_alive();
  }
  return !failed_;
}

void Client::fail(const std::string& reason) {
  if (failed_) return;
  failed_ = true;
  std::cerr << "error: " << reason << '\n';
  close();
}

void Client::monitor(AMQP::TcpConnection*, int descriptor, int flags) {
  if (flags == 0) {
    watched_.erase(descriptor);
  } else {
    watched_[descriptor] = flags;
  }
}

std::uint16_t Client::onNegotiate(AMQP::TcpConnection*, std::uint16_t seconds) {
  if (seconds == 0) seconds = 60;
  heartbeat_ = std::chrono::seconds(seconds);
  return seconds;
}

void Client::wait_for_events() {
  std::vector<pollfd> events{{signals_, POLLIN, 0}};
  for (const auto& [descriptor, flags] : watched_) {
    const int wanted =
        (flags & AMQP::readable ? POLLIN : 0) | (flags & AMQP::writable ? POLLOUT : 0);
    events.push_back({descriptor, static_cast<short>(wanted), 0});
  }
  const auto timeout = static_cast<int>(heartbeat_.count() / 4);
  if (poll(events.data(), events.size(), timeout) < 0 && errno != EINTR) {
    throw std::system_error(errno, std::generic_category(), "poll");
  }

  for (const pollfd& event : events) {
    if (event.revents == 0) continue;
    if (event.fd == signals_) {
      on_signal();
    } else if (watched_.contains(event.fd)) {
      // An error or a hang-up shows when AMQP-CPP reads.
      const bool readable = (event.revents & ~POLLOUT) != 0;
      const bool writable = (event.revents & POLLOUT) != 0;
      if (readable) last_heard_ = Clock::now();
      connection_.process(event.fd,
                          (readable ? AMQP::readable : 0) | (writable ? AMQP::writable : 0));
    }
  }
}

void Client::on_signal() {
  signalfd_siginfo signal;
  if (read(signals_, &signal, sizeof signal) < 0) return;
  if (interrupted_) {
    fail("interrupted again, before the broker answered");
    finished_ = true;
  }
  interrupted_ = true;
  close();
}

void Client::keep_alive() {
  const auto now = Clock::now();
  if (now - last_heard_ > 2 * heartbeat_) {
    fail("the broker has gone silent");
    finished_ = true;
  } else if (connection_.ready() && now - last_beat_ >= heartbeat_ / 2) {
    connection_.heartbeat();
    last_beat_ = now;
  }
}
