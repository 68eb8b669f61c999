#include "tests/fuzz/session_seeds.hpp"

#include "amqp/content.hpp"
#include "amqp/message.hpp"
#include "amqp/method_codec.hpp"
#include "routing/core/name_generator.hpp"
#include "tests/fuzz/samples.hpp"

namespace tests::fuzz {
namespace {

using namespace amqp;
using namespace std::string_literals;

Step act(Act what, std::string bytes = {}) {
  return {static_cast<std::uint8_t>(what), std::move(bytes)};
}
Step ask(const auto& method, char channel = 1) {
  return act(Act::method, channel + encode_method(method));
}
Step client(char number) { return act(Act::change_client, {number}); }
Step wait(std::uint16_t tenths) { return act(Act::wait, Writer{}.u16(tenths).str()); }

Step put(const BasicPublish& method, const std::string& properties, std::uint16_t size = 3) {
  return act(Act::message,
             Writer{}.u8(1).u16(size).short_string(encode_method(method)).bytes(properties).str());
}
Step put(std::uint16_t size = 3,
         const Properties& properties = {.delivery_mode = 2, .priority = 1}) {
  return put({"", "a", true}, properties.encode(), size);
}

Step queue(std::string name, const FieldTable& arguments = {}) {
  return ask(QueueDeclare{.queue = std::move(name), .durable = true, .arguments = arguments});
}
Step exchange(std::string name, std::string type, const FieldTable& arguments = {}) {
  return ask(ExchangeDeclare{std::move(name), std::move(type), false, true, false, false, false,
                             arguments});
}
Step consume(std::string tag, const FieldTable& arguments = {}) {
  return ask(BasicConsume{.queue = "a", .consumer_tag = std::move(tag), .arguments = arguments});
}

FieldTable text(std::string_view name, std::string_view value) {
  return FieldTable{}.add_text(name, value);
}
FieldTable number(std::string_view name, std::int64_t value) {
  return FieldTable{}.add_integer(name, value);
}
FieldTable dead_letters_to(std::string_view key) {
  return text("x-dead-letter-exchange", "").add_text("x-dead-letter-routing-key", key);
}

Steps handshake_with(std::string mechanism, std::string response) {
  FieldTable capabilities;
  for (const auto* name :
       {"authentication_failure_close", "connection.blocked", "consumer_cancel_notify"}) {
    capabilities.add_boolean(name, true);
  }
  const auto properties = text("product", "py-amqp").add_table("capabilities", capabilities.view());
  return {act(Act::bytes, std::string{protocol_header}),
          ask(ConnectionStartOk{properties, std::move(mechanism), {std::move(response)}}, 0),
          ask(ConnectionTuneOk{{2, smallest_frame_max, 1}}, 0), ask(ConnectionOpen{"/"}, 0),
          ask(ChannelOpen{})};
}

// No mutation would guess it.
std::string first_reply_address() {
  routing::NameGenerator names{0};
  return names.next(names.next("amq.rabbitmq.reply-to.") + ".");
}

std::vector<Steps> of_framing() {
  const auto login = text("LOGIN", "guest").add_text("PASSWORD", "guest");
  const auto header = Writer{}.u8(1).u16(basic_class).u16(0).u64(4).u16(0).str();
  return {handshake_steps(),
          handshake_with("AMQPLAIN", std::string{login.view().encoded()}),
          handshake_with("EXTERNAL", ""),
          {client(1), queue("a"), ask(ChannelOpen{}, 2), ask(BasicPublish{"", "a"}),
           act(Act::header, header), act(Act::body, "\1ab"), ask(BasicGet{"a"}, 2),
           act(Act::bytes, "\x08\0\0\0\0\0\0\xCE"s), act(Act::body, "\1cd"), ask(BasicGet{"a"}, 2)},
          {client(1), ask(AccessRequest{}), ask(ChannelFlow{true}), ask(BasicGet{"z"}),
           ask(ChannelCloseOk{}), ask(ChannelOpen{}), ask(ChannelClose{}),
           ask(ConnectionUpdateSecret{}, 0), ask(ConnectionClose{}, 0)},
          {client(1), ask(BasicRecover{}), ask(ConnectionCloseOk{}, 0)}};
}

std::vector<Steps> of_routing() {
  const auto headers = text("h", "").add_text("x-match", "any");
  return {
      {client(1), queue("a"), exchange("e", "topic", text("alternate-exchange", "f")),
       exchange("f", "fanout"), ask(QueueBind{"a", "e", "a.*.#"}), ask(ExchangeBind{"f", "e", "b"}),
       put({"e", "a.b.c", true}, every_property()), ask(ExchangeUnbind{{"f", "e", "b"}}),
       ask(QueueUnbind{"a", "e", "a.*.#"}), ask(ExchangeDelete{"e"})},
      {client(1), queue("a"), exchange("e", "x-consistent-hash", text("hash-header", "h")),
       exchange("f", "x-consistent-hash", text("hash-property", "message_id")),
       ask(QueueBind{"a", "f", "2"}), ask(ExchangeBind{"f", "e", "1"}),
       put({"e", "k"}, every_property())},
      {client(1), queue("a"), ask(QueueBind{"a", "amq.match", "", false, headers}),
       ask(QueueBind{"a", "amq.direct", "b", false, table_of_every_type()}),
       put({"amq.match", ""}, every_property()), put({"amq.direct", ""}, every_property()),
       ask(QueuePurge{"a"}), ask(QueueDelete{"a"})},
      {client(1), ask(QueueDeclare{.queue = "a", .exclusive = true}),
       ask(QueueDeclare{.auto_delete = true}), ask(BasicConsume{}), client(2),
       consume("", number("x-priority", 1)), client(1), act(Act::drop_socket)},
      {client(1), ask(BasicConsume{"amq.rabbitmq.reply-to", "r", false, true}), queue("a"),
       put(0, {.reply_to = "amq.rabbitmq.reply-to"}), client(2), ask(BasicGet{"a"}),
       put({"", first_reply_address()}, every_property())}};
}

std::vector<Steps> of_queues() {
  const Step get = ask(BasicGet{"a"});
  const auto quorum = dead_letters_to("b").add_text("x-queue-type", "quorum");
  return {
      {client(1), queue("a"), ask(ConfirmSelect{}), ask(BasicQos{0, 1}), consume("c"), put(),
       put(large_body_size), ask(BasicAck{1}), ask(BasicRecover{{true}}), ask(BasicCancel{"c"})},
      {client(1), queue("a"), ask(TxSelect{}), put(), ask(TxCommit{}), get, ask(BasicAck{1}), put(),
       ask(TxRollback{}), ask(BasicNack{0, true, false}), ask(TxCommit{})},
      {client(1), queue("a", dead_letters_to("b").add_integer("x-message-ttl", 100)),
       queue("b", dead_letters_to("a").add_integer("x-max-length", 1)), put(),
       put(1, {.delivery_mode = 2, .expiration = "50"}), wait(2), ask(BasicGet{"b"}),
       ask(BasicReject{1}), get},
      {client(1), queue("a", FieldTable{quorum}.add_integer("x-delivery-limit", 1)), queue("b"),
       put(), put(), get, ask(BasicReject{1, true}), wait(1), act(Act::restart_host), client(1),
       get, ask(BasicNack{1, false, true})},
      {client(1), ask(ConfirmSelect{}),
       queue("a", text("x-overflow", "reject-publish-dlx")
                      .add_integer("x-max-length-bytes", 4)
                      .add_integer("x-max-priority", 2)
                      .add_integer("x-expires", 500)),
       act(Act::toggle_disk), put(), put(), put(large_body_size), act(Act::toggle_disk), wait(9)},
      {client(1), queue("a", FieldTable{}.add_boolean("x-single-active-consumer", true)),
       consume("c", number("x-consumer-timeout", 100)), client(2), consume("d"),
       act(Act::toggle_alarm), put(), act(Act::toggle_reading), act(Act::toggle_alarm), wait(20)}};
}

std::vector<Steps> of_jobs() {
  const Step get = ask(BasicGet{"a"});
  const auto job = [](std::string_view key, std::uint8_t priority = 0) {
    return put(3, {.headers = job_headers(key).view(), .delivery_mode = 2, .priority = priority});
  };
  return {{client(1), queue("a", job_queue_arguments()), ask(ConfirmSelect{}), job("1"), job("1"),
           job("2", 2), put(3, {.message_id = "1"}), consume("c"), ask(BasicReject{1, true}),
           wait(11), ask(BasicAck{2}), wait(700), job("1"), ask(QueueDelete{"a"})},
          {client(1), queue("a", job_queue_arguments().add_integer("x-visibility-timeout", 100)),
           ask(TxSelect{}), job("1"), job("1"), job("2"), ask(TxCommit{}), get, get, wait(2),
           act(Act::restart_host), client(1), act(Act::toggle_disk), job("2"), job("3"),
           act(Act::toggle_disk), get, ask(QueuePurge{"a"})}};
}

std::vector<Steps> of_streams() {
  const auto event = [](std::size_t size, std::string_view key) {
    return put(size, {.headers = job_headers(key).view()});
  };
  const Step qos = ask(BasicQos{0, 2});
  return {{client(1), queue("a", stream_arguments()), event(3, "1"), event(3, "2"), qos,
           consume("c", reader_arguments()), client(2), qos, consume("d", reader_arguments()),
           client(1), ask(BasicReject{1, true}), ask(BasicCancel{"c"}), event(0, "1"), wait(40),
           ask(TxSelect{}), ask(BasicAck{2}), ask(TxCommit{}), act(Act::restart_host), wait(40)},
          {client(1), queue("a", stream_arguments()), put(large_body_size), wait(20), put(), qos,
           consume("c", text("x-stream-offset", "1s").add_text("x-stream-filter", "f")),
           consume("d", number("x-stream-offset", 1)), wait(700), ask(QueueDelete{"a"})}};
}

}  // namespace

Steps handshake_steps() { return handshake_with("PLAIN", "\0guest\0guest"s); }

Inputs session_seeds() {
  Inputs inputs;
  for (const auto& group : {of_framing(), of_routing(), of_queues(), of_jobs(), of_streams()}) {
    for (const Steps& session : group) inputs.push_back(input_of(session));
  }
  return inputs;
}

}  // namespace tests::fuzz
