// The input is what a socket gives first: it is read as frames, and as a PROXY header.

#include <arpa/inet.h>

#include "amqp/content.hpp"
#include "server/connection/frame_splitter.hpp"
#include "server/net/proxy_header.hpp"
#include "tests/fuzz/methods.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/target.hpp"

namespace tests::fuzz {
namespace {

using namespace std::string_literals;
using amqp::FrameType;

// Reserved fields and spare bits are dropped, so it is the second trip that must change nothing.
template <typename Method>
void check_method(std::string_view payload, Method method) {
  if (const auto refusal = amqp::decode_method(payload, method)) {
    expect(refusal->code == amqp::ReplyCode::frame_error, "{}", refusal->reply_text());
    return;
  }
  const std::string encoded = amqp::encode_method(method);
  expect(encoded.size() <= payload.size(), "a method grows in a round trip");
  expect(!amqp::decode_method(encoded, method) && amqp::encode_method(method) == encoded,
         "a method changes in a round trip");
  expect(amqp::decode_method(payload.substr(0, payload.size() - 1), method).has_value(),
         "a method that is cut short is taken");
  expect(amqp::decode_method(encoded + '\0', method).has_value(), "a padded method is taken");
}

void check_content_header(std::string_view payload) {
  amqp::ContentHeader header;
  if (!header.decode(payload)) return;
  amqp::Writer out;
  amqp::write_content_header(out, 1, header);
  std::string without_weight{payload};
  without_weight[2] = without_weight[3] = '\0';
  expect(out.view().substr(amqp::frame_header_size) == without_weight + '\xCE',
         "a content header changes in a round trip");
}

void check_payload(const amqp::Frame& frame) {
  if (frame.type == FrameType::header) check_content_header(frame.payload);
  if (frame.type != FrameType::method) return;
  for_each_method([&, id = amqp::id_of(frame.payload)](auto method) {
    if (method.id == id) check_method(frame.payload, std::move(method));
  });
}

std::vector<amqp::Frame> frames_in(std::string_view bytes) {
  std::vector<amqp::Frame> frames;
  server::FrameSplitter{}.split(bytes, [&](const amqp::Frame& frame) {
    frames.push_back(frame);
    return true;
  });
  return frames;
}

// Gathers the frames of a stream, written out again.
struct Splitting {
  void take(std::string_view bytes) {
    if (refusal) return;
    refusal = splitter.split(bytes, [this](const amqp::Frame& frame) {
      expect(frame.payload.size() <= amqp::smallest_frame_max, "a frame is over the limit");
      if (puts_off && dice() % 3 == 0) return false;
      amqp::write_frame(frames, frame);
      return true;
    });
  }
  std::string reason() const { return refusal ? refusal->detail : ""; }

  bool puts_off = false;
  Dice dice;
  server::FrameSplitter splitter;
  amqp::Writer frames;
  amqp::MaybeError refusal;
};

void check_frames(std::string_view input) {
  Splitting whole;
  whole.take(input);
  expect(input.starts_with(whole.frames.view()), "the frames are not those that were sent");
  const std::string_view rest = input.substr(whole.frames.size());
  expect(whole.refusal || rest.size() < amqp::frame_header_size ||
             rest.size() < amqp::FrameHeader::at(rest.data()).frame_size(),
         "a whole frame is held back");

  Splitting cut{.puts_off = true};
  in_pieces(input, input.size(), [&](std::string_view piece) { cut.take(piece); });
  cut.puts_off = false;
  cut.take({});
  expect(cut.frames.view() == whole.frames.view() && cut.reason() == whole.reason(),
         "the result depends on where the reads end");
  for (const amqp::Frame& frame : frames_in(input)) check_payload(frame);
}

bool is_address(const std::string& text) {
  in6_addr bytes{};
  return inet_pton(AF_INET, text.c_str(), &bytes) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &bytes) == 1;
}

// Reads as the greeter does, from a socket that gives `most` bytes at a time.
std::string proxy_outcome(std::string_view input, std::size_t most) {
  constexpr std::size_t longest_header = 16 + UINT16_MAX;
  server::Peer peer{"127.0.0.1", 1, "127.0.0.1", 2};
  std::size_t size = 0;
  try {
    while (const std::size_t missing = server::read_proxy_header(input.substr(0, size), peer)) {
      expect(size + missing <= longest_header, "a PROXY header has no end");
      if (size == input.size()) return "unfinished";
      size = std::min(input.size(), size + std::min(missing, most));
    }
  } catch (const std::runtime_error&) {
    return "refused";
  }
  expect(is_address(peer.address) && is_address(peer.local_address), "an address is malformed");
  return fmt::format("{} bytes: {} to {} {}", size, peer.name(), peer.local_address,
                     peer.local_port);
}

void run_frames(std::string_view input) {
  // No frame starts so, and an exception for every other input would take most of the time.
  if (input.starts_with('P') || input.starts_with('\r')) {
    expect(proxy_outcome(input, 1) == proxy_outcome(input, SIZE_MAX),
           "a PROXY header depends on where the reads end");
  }
  check_frames(input);
}

// Changes one frame's payload, and keeps its length right.
std::string mutate_frames(std::string_view input, const Inputs& /*seeds*/, Dice& dice) {
  std::vector<amqp::Frame> frames = frames_in(input);
  if (frames.empty() || dice() % 4 == 0) return mutate_bytes(std::string{input});
  amqp::Frame& chosen = any_of(frames, dice);
  const std::string payload = mutate_bytes(std::string{chosen.payload});
  chosen.payload = payload;
  amqp::Writer out;
  for (const amqp::Frame& frame : frames) amqp::write_frame(out, frame);
  return out.str();
}

Inputs seeds_of_frames() {
  const std::string binary = "\r\n\r\n\0\r\nQUIT\n\x21"s;
  Inputs inputs{"PROXY TCP4 192.0.2.1 192.0.2.2 40000 5672\r\nAMQP",
                "PROXY TCP6 2001:db8::1 ::ffff:192.0.2.2 40000 5672\r\n", "PROXY UNKNOWN\r\n",
                binary + "\x11\0\x0c"s + std::string(12, '\x01'),
                binary + "\x21\0\x28"s + std::string(40, '\x02')};
  amqp::Writer out;
  for_each_method([&](const auto& method) {
    amqp::write_method(out, 1, method);
    inputs.push_back(std::exchange(out, {}).str());
  });
  amqp::write_method(out, 1, amqp::QueueDeclare{.queue = "é", .arguments = table_of_every_type()});
  amqp::write_content(out, 1, every_property(), "in two frames", 16);
  amqp::write_frame(out, {FrameType::heartbeat, 0, {}});
  inputs.push_back(std::exchange(out, {}).str());
  amqp::write_frame(out, {FrameType::body, 1, std::string(amqp::smallest_frame_max, 'x')});
  inputs.push_back(out.str());
  return inputs;
}

}  // namespace

const Target frames_target{"frames", run_frames, seeds_of_frames, mutate_frames};

}  // namespace tests::fuzz
