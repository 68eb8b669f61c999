// AMQP-CPP's side of test_amqp_cpp.py.
//
//   send QUEUE FILE none|every|short-string    publishes the file with those headers
//   receive QUEUE FILE                         writes a body to the file, and prints its headers
//   declare QUEUE TAG                          declares a queue of length 2, in that integer type

#include <cstdint>
#include <exception>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "examples/amqp_cpp/client.hpp"

namespace {

// The end of the range that shows a mistake in sign or width.
template <typename Integer>
Integer extreme() {
  using Limits = std::numeric_limits<typename Integer::Type>;
  return Integer(Limits::is_signed ? Limits::min() : Limits::max());
}

AMQP::Table every_type() {
  AMQP::Array array;
  array.push_back(AMQP::Short(-2));
  array.push_back(AMQP::VoidField());
  array.push_back(AMQP::Table().set("deep", AMQP::LongLong(-3)));

  AMQP::Table table;
  table.set("array", array)
      .set("bool", true)
      .set("decimal", AMQP::DecimalField(2, 12345))
      .set("double", AMQP::Double(-2.25))
      .set("float", AMQP::Float(1.5F))
      .set("int16", extreme<AMQP::Short>())
      .set("int32", extreme<AMQP::Long>())
      .set("int64", extreme<AMQP::LongLong>())
      .set("int8", extreme<AMQP::Octet>())
      .set("string", "häschen")
      .set("string-empty", "")
      .set("string-long", std::string(70'000, 'x'))
      .set("table", AMQP::Table().set("inner", AMQP::Table().set("flag", false)))
      .set("timestamp", AMQP::Timestamp(1'700'000'000))
      .set("uint16", extreme<AMQP::UShort>())
      .set("uint32", extreme<AMQP::ULong>())
      .set("uint64", extreme<AMQP::ULongLong>())
      .set("uint8", extreme<AMQP::UOctet>())
      .set("void", nullptr);
  return table;
}

// A line for each scalar: its path, its tag and its value.
void print(const std::string& path, const AMQP::Field& field) {
  if (field.isTable()) {
    const AMQP::Table& table = field;
    for (const std::string& key : table.keys()) print((path + '/').append(key), table.get(key));
    return;
  }
  if (field.isArray()) {
    const AMQP::Array& array = field;
    for (std::uint32_t index = 0; index < array.count(); ++index) {
      print(path + '/' + std::to_string(index), array.get(index));
    }
    return;
  }
  std::cout << path << ' ' << field.typeID() << ' ' << std::setprecision(12);
  switch (field.typeID()) {
    case 'V': break;
    case 't': std::cout << dynamic_cast<const AMQP::BooleanSet&>(field).get(0); break;
    case 'S': std::cout << dynamic_cast<const AMQP::LongString&>(field).value(); break;
    case 'l': std::cout << static_cast<std::uint64_t>(field); break;
    case 'f':
    case 'd':
    case 'D': std::cout << static_cast<double>(field); break;
    default: std::cout << static_cast<std::int64_t>(field);
  }
  std::cout << '\n';
}

bool send(const std::string& queue, const std::string& file, const std::string& headers) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string body = content.str();
  AMQP::Envelope envelope(body.data(), body.size());
  envelope.setPersistent();
  if (headers == "every") envelope.setHeaders(every_type());
  if (headers == "short-string") {
    envelope.setHeaders(AMQP::Table().set("name", AMQP::ShortString("hare")));
  }

  Client client;
  AMQP::Reliable<> publisher(client.channel());
  publisher.publish("", queue, envelope).onAck([&] { client.close(); }).onNack([&] {
    client.fail("refused");
  });
  return client.run();
}

bool receive(const std::string& queue, const std::string& file) {
  Client client;
  client.channel().setQos(1);
  client.channel().consume(queue).onReceived([&](const AMQP::Message& message, std::uint64_t tag,
                                                 bool) {
    std::ofstream(file, std::ios::binary) << std::string_view(message.body(), message.bodySize());
    print("", message.headers());
    client.channel().ack(tag);
    client.close();
  });
  return client.run();
}

bool declare(const std::string& queue, const std::string& tag) {
  AMQP::Table twos;
  twos.set("b", AMQP::Octet(2)).set("B", AMQP::UOctet(2));
  twos.set("U", AMQP::Short(2)).set("u", AMQP::UShort(2));
  twos.set("I", AMQP::Long(2)).set("i", AMQP::ULong(2));
  twos.set("L", AMQP::LongLong(2)).set("l", AMQP::ULongLong(2));

  Client client;
  client.channel()
      .declareQueue(queue, AMQP::durable, AMQP::Table().set("x-max-length", twos.get(tag)))
      .onSuccess([&] { client.close(); });
  return client.run();
}

bool run(const std::vector<std::string>& words) {
  if (words.at(0) == "send") return send(words.at(1), words.at(2), words.at(3));
  if (words.at(0) == "receive") return receive(words.at(1), words.at(2));
  return words.at(0) == "declare" && declare(words.at(1), words.at(2));
}

}  // namespace

int main(int argc, char** argv) try {
  return run({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
