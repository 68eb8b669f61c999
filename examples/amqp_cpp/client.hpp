#pragma once

#include <amqpcpp.h>
#include <amqpcpp/linux_tcp.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

std::string setting(const char* variable, const char* fallback);

// A connection to AMQP_URL, with the event loop and heartbeats that AMQP-CPP leaves to its user.
class Client : private AMQP::TcpHandler {
 public:
  Client();
  ~Client() override;

  AMQP::TcpChannel& channel() { return channel_; }

  // Runs callbacks until the connection has closed, which SIGINT and SIGTERM also bring about.
  // False after a failure.
  bool run();
  void close() { connection_.close(); }
  // Prints the first reason, and closes.
  void fail(const std::string& reason);
  bool failed() const { return failed_; }

 private:
  using Clock = std::chrono::steady_clock;

  void monitor(AMQP::TcpConnection*, int descriptor, int flags) override;
  std::uint16_t onNegotiate(AMQP::TcpConnection*, std::uint16_t seconds) override;
  void onError(AMQP::TcpConnection*, const char* message) override { fail(message); }
  void onDetached(AMQP::TcpConnection*) override { finished_ = true; }

  void wait_for_events();
  void on_signal();
  void keep_alive();

  int signals_;
  std::map<int, int> watched_;
  bool interrupted_ = false;
  bool failed_ = false;
  bool finished_ = false;
  std::chrono::milliseconds heartbeat_{60'000};
  Clock::time_point last_heard_ = Clock::now();
  Clock::time_point last_beat_ = Clock::now();
  // Last, since they call the handler from their constructors and destructors.
  AMQP::TcpConnection connection_;
  AMQP::TcpChannel channel_{&connection_};
};
