#include "tests/fuzz/replies.hpp"

#include "amqp/content.hpp"
#include "amqp/properties.hpp"
#include "tests/fuzz/methods.hpp"
#include "tests/unit/expect.hpp"

namespace tests::fuzz {
namespace {

using namespace amqp;

void check_method(std::string_view payload) {
  bool is_sound = false;
  for_each_broker_method([&, id = id_of(payload)](auto method) {
    if (method.id != id) return;
    is_sound = !decode_method(payload, method);
    if constexpr (requires { method.reply_text; })
      is_sound = is_sound && is_utf8(method.reply_text);
  });
  expect(is_sound, "method {}.{} is malformed, or not a broker's", class_of(id_of(payload)),
         method_of(id_of(payload)));
}

template <typename Method>
std::uint64_t delivery_tag_in(std::string_view payload) {
  Method method;
  decode_method(payload, method);
  return method.delivery_tag;
}

}  // namespace

void Replies::take(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!std::exchange(has_begun_, true) && bytes == protocol_header) {
    is_over_ = true;
    return;
  }
  std::size_t size = 0;
  const auto failure = splitter_.split(bytes, [&](const Frame& frame) {
    size += frame.payload.size() + frame_overhead;
    on_frame(frame);
    return true;
  });
  expect(!failure && size == bytes.size(), "the broker has sent what is not whole frames");
}

void Replies::on_frame(const Frame& frame) {
  expect(!is_over_, "a frame follows the end");
  if (frame.type == FrameType::method) check_method(frame.payload);
  if (frame.channel == 0) {
    expect(frame.type == FrameType::method, "there is content on channel 0");
    on_connection_method(frame.payload);
    return;
  }
  expect(!has_closed_, "a channel is used after connection.close");
  if (id_of(frame.payload) == ChannelOpenOk::id) channels_.try_emplace(frame.channel);
  expect(channels_.contains(frame.channel), "a channel is used that was never opened");

  Channel& channel = channels_.at(frame.channel);
  if (std::exchange(channel.awaits_header, false)) {
    ContentHeader header;
    expect(frame.type == FrameType::header && header.decode(frame.payload) &&
               !Properties{}.decode(header.properties),
           "a content header is missing or malformed");
    channel.missing = header.body_size;
  } else if (channel.missing > 0) {
    expect(frame.type == FrameType::body && frame.payload.size() <= channel.missing,
           "a body does not have its size");
    channel.missing -= frame.payload.size();
  } else {
    expect(frame.type == FrameType::method, "there is content without a method");
    on_channel_method(frame.payload, channel);
  }
}

void Replies::on_connection_method(std::string_view payload) {
  const MethodId id = id_of(payload);
  expect(class_of(id) == connection_class, "a channel's method is on channel 0");
  is_over_ = id == ConnectionCloseOk::id;
  expect(!has_closed_ || is_over_, "a method follows connection.close");
  has_closed_ = id == ConnectionClose::id;
}

void Replies::on_channel_method(std::string_view payload, Channel& channel) {
  const MethodId id = id_of(payload);
  expect(class_of(id) != connection_class, "a connection's method is on a channel");
  if (id == ChannelOpenOk::id) channel = {};
  channel.awaits_header = id == BasicDeliver::id || id == BasicGetOk::id || id == BasicReturn::id;
  if (!channel.awaits_header || id == BasicReturn::id) return;
  const std::uint64_t tag = id == BasicDeliver::id ? delivery_tag_in<BasicDeliver>(payload)
                                                   : delivery_tag_in<BasicGetOk>(payload);
  expect(tag == ++channel.last_delivery, "delivery tags do not count up from 1");
}

}  // namespace tests::fuzz
