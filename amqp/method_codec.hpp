#pragma once

#include <string>
#include <string_view>

#include "amqp/error.hpp"
#include "amqp/frame.hpp"
#include "amqp/methods.hpp"
#include "amqp/wire.hpp"

namespace amqp {

// The id that starts a method frame's payload; MethodId::none if it is too short to have one.
inline MethodId id_of(std::string_view payload) { return MethodId{Reader{payload}.u32()}; }

class FieldDecoder {
 public:
  explicit FieldDecoder(std::string_view payload) : in_(payload), id_(MethodId{in_.u32()}) {}

  void operator()(auto&&... field) { (read(field), ...); }

  MaybeError finish() {
    if (!failure_ && !in_.complete()) fail_on_size();
    return std::move(failure_);
  }

 private:
  Reader& whole_bytes() {
    next_bit_ = 0;
    return in_;
  }
  void read(bool& flag) {
    if (next_bit_ == 0) {
      bits_ = in_.u8();
      next_bit_ = 1;
    }
    flag = (bits_ & next_bit_) != 0;
    next_bit_ <<= 1U;
  }
  template <std::unsigned_integral T>
  void read(T& number) {
    number = whole_bytes().number<T>();
  }
  template <typename T>
  void read(Reserved<T> /*field*/) {
    T ignored{};
    read(ignored);
  }
  void read(MethodId& id) { id = MethodId{whole_bytes().u32()}; }
  void read(std::string_view& text) { text = whole_bytes().short_string(); }
  void read(LongString& text) { text.bytes = whole_bytes().long_string(); }
  void read(std::string& text);
  void read(FieldTable& table);
  void fail_on_size();

  Reader in_;
  MethodId id_;
  std::uint8_t bits_ = 0;
  std::uint8_t next_bit_ = 0;
  MaybeError failure_;
};

class FieldEncoder {
 public:
  explicit FieldEncoder(Writer& out) : out_(out) {}

  void operator()(const auto&... field) { (write(field), ...); }

 private:
  Writer& whole_bytes() {
    next_bit_ = 0;
    return out_;
  }
  void write(bool flag) {
    if (next_bit_ == 0) {
      out_.u8(0);
      next_bit_ = 1;
    }
    char& bits = out_.data()[out_.size() - 1];
    if (flag) bits = static_cast<char>(bits | next_bit_);
    next_bit_ <<= 1U;
  }
  template <std::unsigned_integral T>
  void write(T number) {
    whole_bytes().number(number);
  }
  template <typename T>
  void write(Reserved<T> /*field*/) {
    write(T{});
  }
  void write(MethodId id) { write(static_cast<std::uint32_t>(id)); }
  void write(std::string_view text) { whole_bytes().short_string(text); }
  void write(const LongString& text) { whole_bytes().long_string(text.bytes); }
  void write(const FieldTable& table) { whole_bytes().long_string(table.view().encoded()); }

  Writer& out_;
  std::uint8_t next_bit_ = 0;
};

// Fills `method` from a method frame's payload. Requires: id_of(payload) == Method::id.
template <typename Method>
MaybeError decode_method(std::string_view payload, Method& method) {
  FieldDecoder decoder{payload};
  Method::fields(method, decoder);
  return decoder.finish();
}

// Appends the payload of a method frame.
template <typename Method>
void encode_method(Writer& out, const Method& method) {
  FieldEncoder encoder{out};
  encoder(Method::id);
  Method::fields(method, encoder);
}

template <typename Method>
std::string encode_method(const Method& method) {
  Writer out;
  encode_method(out, method);
  return out.str();
}

// Appends a whole method frame.
template <typename Method>
void write_method(Writer& out, ChannelNumber channel, const Method& method) {
  // The size is filled in below.
  store(store(out.extend(frame_header_size), static_cast<std::uint8_t>(FrameType::method)),
        channel);
  const std::size_t start = out.size();
  encode_method(out, method);
  store(out.data() + start - sizeof(std::uint32_t), static_cast<std::uint32_t>(out.size() - start));
  out.u8(frame_end);
}

// The payload of the connection.close or channel.close that reports `failure`.
template <typename Close>
std::string encode_close(const Error& failure, MethodId cause) {
  const std::string text = failure.reply_text();
  return encode_method(
      Close{ConnectionClose{static_cast<std::uint16_t>(failure.code), text, cause}});
}

// The error for a method that this side of a connection never accepts.
Error unknown_method(MethodId id);

}  // namespace amqp
