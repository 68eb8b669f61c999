#include <deque>
#include <tuple>
#include <vector>

#include "amqp/content.hpp"
#include "server/connection/protocol.hpp"
#include "tests/unit/requests.hpp"
#include "tests/unit/seeds.hpp"

namespace tests {
namespace {

using namespace amqp;
using namespace std::string_literals;

std::string random_name(Random& random) {
  std::string name;
  for (std::size_t count = random.below(random.one_of({4, 64})); count > 0; --count) {
    name += random.one_of<std::string_view>({"a", ".", {"\0", 1}, "é", "€", "😀"});
  }
  return name;
}

// Builds a table or an array of every type, and checks that it reads back as it was built.
template <bool Named>
FieldList<Named> random_fields(Random& random, int depth) {
  using Kind = std::pair<std::string_view, std::size_t>;
  FieldList<Named> list;
  std::vector<std::tuple<std::string, char, std::string>> added;
  for (std::size_t count = random.below(5); count > 0; --count) {
    const auto [types, size] = random.one_of<Kind>({{"V", 0},
                                                    {"tbB", 1},
                                                    {"suU", 2},
                                                    {"Iif", 4},
                                                    {"D", 5},
                                                    {"lLdT", 8},
                                                    {"Sx", random.below(20)},
                                                    {depth > 0 ? "FA" : "V", 0}});
    const char type = *random.place_in(types);
    std::string bytes = random.bytes(size);
    if (type == 'F') bytes = random_fields<true>(random, depth - 1).view().encoded();
    if (type == 'A') bytes = random_fields<false>(random, depth - 1).view().encoded();
    const std::string name = Named ? random.bytes(random.below(6)) : "";
    list.add(name, {type, bytes});
    added.emplace_back(name, type, bytes);
  }
  decltype(added) read;
  for (const auto& [name, value] : list.view()) read.emplace_back(name, value.type, value.bytes);
  expect(read == added, "fields do not read back as they were written");
  return list;
}

// Uses every value of a table that has passed validation, for the sanitizers to watch.
void read_through(TableView table) {
  for (const Field& field : table) {
    field.value.comparable();
    field.value.describe();
  }
  expect(!validate_table(sorted_by_name(table).view().encoded()), "sorting has spoilt a table");
}

std::string mutated(Random& random, std::string bytes) {
  for (std::size_t count = 1 + random.below(3); count > 0; --count) {
    *random.place_in(bytes) = random.one_of({'\0', '\xFF', 'F', 'A', random.bytes(1)[0]});
  }
  return bytes;
}

// Visits a method's fields, and gives each a random value.
struct Filler {
  void operator()(auto&&... field) { (fill(field), ...); }

  void fill(std::unsigned_integral auto& number) { number = random.number(); }
  void fill(bool& flag) { flag = random.percent(50); }
  void fill(MethodId& id) { id = static_cast<MethodId>(random.number()); }
  void fill(std::string& text) { text = random_name(random); }
  void fill(std::string_view& text) { text = kept.emplace_back(random.bytes(random.below(256))); }
  void fill(LongString& text) { text.bytes = random.bytes(random.below(400)); }
  void fill(FieldTable& table) { table = random_fields<true>(random, 3); }
  void fill(TableView& table) {
    table = TableView{kept.emplace_back(random_fields<true>(random, 3).view().encoded())};
  }
  template <typename T>
  void fill(Reserved<T>& /*field*/) {}
  template <typename T>
  void fill(std::optional<T>& property) {
    if (random.percent(50)) fill(property.emplace());
  }

  Random& random;
  std::deque<std::string> kept;
};

// Decodes bytes, and gives what they encode as again, or the error.
using Recoder = Result<std::string> (*)(std::string_view);

void check_decoding(Random& random, const std::string& bytes, Recoder recode) {
  const auto refuses = [&](const std::string& input) {
    const auto result = recode(input);
    return !result && result.error().code == ReplyCode::frame_error;
  };
  const auto again = recode(bytes);
  REQUIRE((again && *again == bytes));
  CHECK(refuses(bytes + '\0'));
  for (int round = 0; round < 20; ++round) {
    expect(refuses(bytes.substr(0, random.below(bytes.size()))), "truncated input was accepted");
    refuses(mutated(random, bytes));
  }
}

template <typename Method>
void check_method(Random& random) {
  Method method;
  Filler filler{random};
  Method::fields(method, filler);
  check_decoding(random, encode_method(method), [](std::string_view bytes) -> Result<std::string> {
    Method decoded;
    if (auto failure = decode_method(bytes, decoded)) return *failure;
    return encode_method(decoded);
  });
}

template <typename... Methods>
void check_methods(Random& random) {
  (check_method<Methods>(random), ...);
}

TEST_CASE("a method survives a round trip, and is refused if cut short or too long", "[codec]") {
  for_each_seed(50, [](Random& random) {
    check_methods<ConnectionStart, ConnectionStartOk, ConnectionTune, ConnectionOpen,
                  ConnectionClose, ConnectionUpdateSecret, ChannelOpen, ChannelOpenOk, ChannelFlow,
                  ExchangeDeclare, ExchangeDelete, ExchangeBind, QueueDeclare, QueueDeclareOk,
                  QueueBind, QueueUnbind, QueuePurge, QueueDelete, BasicQos, BasicConsume,
                  BasicCancel, BasicPublish, BasicReturn, BasicDeliver, BasicGet, BasicGetOk,
                  BasicAck, BasicReject, BasicNack, TxCommit>(random);
  });
}

TEST_CASE("flags share a byte, the first in its lowest bit", "[codec]") {
  CHECK(encode_method(QueueDeclare{.queue = "q", .durable = true, .no_wait = true}) ==
        "\0\x32\0\x0A\0\0\x01q\x12\0\0\0\0"s);
}

TEST_CASE("properties survive a round trip, and are refused if cut short or too long", "[codec]") {
  for_each_seed(500, [](Random& random) {
    Properties p;
    Filler fill{random};
    fill(p.content_type, p.content_encoding, p.headers, p.delivery_mode, p.priority,
         p.correlation_id, p.reply_to, p.expiration, p.message_id, p.timestamp, p.type, p.user_id,
         p.app_id, p.cluster_id);
    check_decoding(random, p.encode(), [](std::string_view bytes) -> Result<std::string> {
      Properties decoded;
      if (auto failure = decoded.decode(bytes)) return *failure;
      return decoded.encode();
    });
  });
}

TEST_CASE("a damaged table is either refused or safe to read", "[codec]") {
  for_each_seed(500, [](Random& random) {
    const std::string bytes{random_fields<true>(random, 5).add_text("a", "b").view().encoded()};
    REQUIRE_FALSE(validate_table(bytes));
    CHECK(validate_table(bytes.substr(0, bytes.size() - 1)));
    for (int round = 0; round < 20; ++round) {
      const std::string damaged = mutated(random, bytes);
      if (!validate_table(damaged)) read_through(TableView{damaged});
    }
  });
}

TEST_CASE("tables and arrays may nest to the limit and no deeper", "[codec]") {
  FieldTable tables;
  FieldArray arrays;
  for (int depth = 2; depth <= max_table_depth + 1; ++depth) {
    tables = FieldTable{}.add_table("t", tables.view());
    const FieldTable around_arrays = FieldTable{}.add_array("a", arrays.view());
    arrays = FieldArray{}.add_array({}, arrays.view());
    CHECK(validate_table(tables.view().encoded()).has_value() == (depth > max_table_depth));
    CHECK(validate_table(around_arrays.view().encoded()).has_value() == (depth > max_table_depth));
  }
}

TEST_CASE("only well-formed UTF-8 passes", "[codec]") {
  for (const char* text :
       {"", "\x7F", "\xC2\x80", "\xED\x9F\xBF", "\xEE\x80\x80", "\xF4\x8F\xBF\xBF"}) {
    CHECK(is_utf8(text));
  }
  for (const char* text : {"\x80", "\xC1\xBF", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF0\x8F\xBF\xBF",
                           "\xF4\x90\x80\x80", "\xE2\x82", "\xE2\x82z", "\xFF"}) {
    CHECK_FALSE(is_utf8(text));
  }
  CHECK(to_valid_utf8("é\xE2\x82z\xFF") ==
        "é?"
        "?z?");

  QueuePurge method;
  CHECK(decode_method(encode_method(QueuePurge{"\xFF"}), method));
}

TEST_CASE("a reply text is cut to a short string, between characters", "[codec]") {
  const std::string prefix = "NOT_FOUND - ";
  const std::string longest(max_short_string - prefix.size(), 'a');
  CHECK(Error{ReplyCode::not_found, longest}.reply_text() == prefix + longest);
  for (std::size_t size = longest.size() - 8; size <= longest.size(); ++size) {
    const std::string text =
        Error{ReplyCode::not_found, longest.substr(0, size) + "😀😀\xFF"}.reply_text();
    CHECK(text.size() <= max_short_string);
    CHECK(text.ends_with("..."));
    CHECK(is_utf8(text));
  }
}

// A client's whole side of a connection, and the commands that it should become.
struct Conversation {
  explicit Conversation(Random& random) {
    bytes.bytes(protocol_header);
    write_method(bytes, 0, ConnectionStartOk{{}, "PLAIN", {"\0guest\0guest"s}, "en_US"});
    write_method(bytes, 0, ConnectionTuneOk{{10, smallest_frame_max, 0}});
    write_method(bytes, 0, ConnectionOpen{"/"});
    for (int count = 0; count < 12; ++count) {
      const auto channel = static_cast<ChannelNumber>(1 + random.below(3));
      const std::string name = random_name(random);
      const std::string body = random.bytes(random.one_of<std::size_t>({0, 1, 4088, 4089, 9000}));
      write_method(bytes, channel, BasicPublish{"", name});
      write_frame(bytes, {FrameType::heartbeat, 0, {}});
      write_content(bytes, channel, Properties{}.encode(), body, smallest_frame_max);
      write_method(bytes, channel, BasicAck{body.size()});
      write_method(bytes, channel, BasicGet{name});
      commands.push_back(fmt::format("{} publish {} {}", channel, name, body));
      commands.push_back(fmt::format("{} settle {}", channel, body.size()));
      commands.push_back(fmt::format("{} request {}", channel, encode_method(BasicGet{name})));
    }
  }

  Writer bytes;
  std::vector<std::string> commands;
};

std::string describe(const routing::Command& command) {
  if (const auto* sent = std::get_if<routing::Publish>(&command.action)) {
    return fmt::format("{} publish {} {}", command.channel, sent->message->routing_key(),
                       sent->message->body());
  }
  if (const auto* settle = std::get_if<routing::Settle>(&command.action)) {
    return fmt::format("{} settle {}", command.channel, settle->tag);
  }
  return fmt::format("{} request {}", command.channel,
                     std::get<routing::Request>(command.action).payload);
}

struct OpenDoor final : server::access::Doorkeeper {
  using Verdict = server::access::Verdict;

  std::string cluster_name() const override { return "test"; }
  Verdict log_in(const server::access::Credentials& given, const server::Peer&) override {
    return {server::access::User{given.user}};
  }
  Verdict log_in_by_certificate(const server::Peer&) override { return {}; }
  Verdict refuse(const server::Peer&, std::string_view) override { return {}; }
  Result<server::access::Admission> admit(const std::string&, const std::string&) override {
    return server::access::Admission{};
  }
};

std::vector<std::string> commands_from(std::string_view bytes, std::size_t piece_size) {
  OpenDoor door;
  const server::Headroom headroom;
  server::Protocol protocol{routing::ConnectionId{1}, door, {}, headroom};
  std::vector<std::string> commands;
  for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
    // A copy that is gone by the next piece, as a read buffer's bytes are.
    protocol.receive(std::string{bytes.substr(at, piece_size)});
    if (const auto input = protocol.take_input()) {
      for (const routing::Command& command : input->commands) commands.push_back(describe(command));
    }
  }
  return commands;
}

TEST_CASE("a connection's bytes give the same commands however they are split", "[protocol]") {
  for_each_seed(10, [](Random& random) {
    const Conversation sent{random};
    for (const std::size_t piece_size :
         {sent.bytes.size(), std::size_t{1}, 2 + random.below(20), 1 + random.below(6000)}) {
      INFO("in pieces of " << piece_size);
      CHECK((commands_from(sent.bytes.view(), piece_size) == sent.commands));
    }
  });
}

}  // namespace
}  // namespace tests
