#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "amqp/check.hpp"

namespace amqp {

inline constexpr std::size_t max_short_string = 255;

// How many leading bytes of `text` are well-formed UTF-8.
std::size_t valid_utf8_prefix(std::string_view text);
inline bool is_utf8(std::string_view text) { return valid_utf8_prefix(text) == text.size(); }
// Replaces each malformed byte with '?'.
std::string to_valid_utf8(std::string_view text);

template <std::unsigned_integral T>
constexpr T big_endian(T value) {
  if constexpr (std::endian::native == std::endian::big || sizeof(T) == 1) {
    return value;
  } else if constexpr (sizeof(T) == 2) {
    return __builtin_bswap16(value);
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bswap32(value);
  } else {
    return __builtin_bswap64(value);
  }
}

template <std::unsigned_integral T>
T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return big_endian(value);
}

// The store functions write into room that the caller has made, and return its new start.
template <std::unsigned_integral T>
char* store(char* to, T value) {
  value = big_endian(value);
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

inline char* store(char* to, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

// Reads big-endian values. Past the end it yields zeros and remembers the failure, so a caller
// reads a whole structure and checks once.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <std::unsigned_integral T>
  T number() {
    const auto raw = bytes(sizeof(T));
    return raw.empty() ? T{} : load<T>(raw.data());
  }
  std::uint8_t u8() { return number<std::uint8_t>(); }
  std::uint16_t u16() { return number<std::uint16_t>(); }
  std::uint32_t u32() { return number<std::uint32_t>(); }
  std::uint64_t u64() { return number<std::uint64_t>(); }
  std::string_view short_string() { return bytes(u8()); }
  std::string_view long_string() { return bytes(u32()); }

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) {
      fail();
      return {};
    }
    const std::string_view taken{rest_.data(), count};
    rest_.remove_prefix(count);
    return taken;
  }

  void fail() {
    failed_ = true;
    rest_ = {};
  }
  bool failed() const { return failed_; }
  bool at_end() const { return rest_.empty(); }
  // True if the input held exactly what was read.
  bool complete() const { return !failed_ && rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

// A growing byte buffer that writes big-endian values. Unlike std::string, it makes room
// without filling it first.
class Writer {
 public:
  Writer() = default;
  Writer(Writer&& other) noexcept { swap(other); }
  Writer& operator=(Writer&& other) noexcept {
    Writer(std::move(other)).swap(*this);
    return *this;
  }

  template <std::unsigned_integral T>
  Writer& number(T value) {
    store(extend(sizeof value), value);
    return *this;
  }
  Writer& u8(std::uint8_t value) { return number(value); }
  Writer& u16(std::uint16_t value) { return number(value); }
  Writer& u32(std::uint32_t value) { return number(value); }
  Writer& u64(std::uint64_t value) { return number(value); }
  Writer& bytes(std::string_view value) {
    store(extend(value.size()), value);
    return *this;
  }
  Writer& short_string(std::string_view value) {
    CHECK_INVARIANT(value.size() <= max_short_string);
    store(store(extend(1 + value.size()), static_cast<std::uint8_t>(value.size())), value);
    return *this;
  }
  Writer& long_string(std::string_view value) {
    return u32(static_cast<std::uint32_t>(value.size())).bytes(value);
  }

  // Adds `count` bytes for the caller to fill. The pointer lasts until the next write.
  char* extend(std::size_t count) {
    if (capacity_ - size_ < count) grow(count);
    return data_.get() + std::exchange(size_, size_ + count);
  }

  char* data() { return data_.get(); }
  std::string_view view() const { return {data_.get(), size_}; }
  std::string str() const { return std::string{view()}; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  void clear() { size_ = 0; }

  void swap(Writer& other) noexcept {
    data_.swap(other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  void grow(std::size_t count);

  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace amqp
