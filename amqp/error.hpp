#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace amqp {

enum class ReplyCode : std::uint16_t {
  success = 200,
  no_route = 312,
  connection_forced = 320,
  access_refused = 403,
  not_found = 404,
  resource_locked = 405,
  precondition_failed = 406,
  frame_error = 501,
  command_invalid = 503,
  channel_error = 504,
  unexpected_frame = 505,
  resource_error = 506,
  not_allowed = 530,
  not_implemented = 540,
  internal_error = 541,
};

// A refusal, as it is told to the peer.
struct Error {
  ReplyCode code;
  std::string detail;

  // False if closing the channel is enough.
  bool closes_connection() const {
    return code < ReplyCode::access_refused || code > ReplyCode::precondition_failed;
  }

  // "NAME - detail", cut to fit a short string.
  std::string reply_text() const;
};

template <typename... Args>
Error error(ReplyCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

inline Error shutdown_error() {
  return {ReplyCode::connection_forced, "broker forced connection closure with reason 'shutdown'"};
}

// The outcome of a step that yields no value: empty if it succeeded.
using MaybeError = std::optional<Error>;

template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : outcome_(std::move(value)) {}
  Result(Error failure) : outcome_(std::move(failure)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  T& operator*() { return std::get<0>(outcome_); }
  const T& operator*() const { return std::get<0>(outcome_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return std::get<1>(outcome_); }
  MaybeError failure() const { return *this ? MaybeError{} : error(); }

 private:
  std::variant<T, Error> outcome_;
};

}  // namespace amqp
