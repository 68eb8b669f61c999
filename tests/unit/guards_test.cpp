#include "routing/core/occasional.hpp"
#include "routing/rules/pattern.hpp"
#include "server/access/throttle.hpp"
#include "server/management/tokens.hpp"
#include "server/net/network.hpp"
#include "server/runtime/memory_pool.hpp"
#include "server/text.hpp"
#include "tests/unit/seeds.hpp"
#include "tests/unit/simple_client.hpp"

namespace tests {
namespace {

using namespace std::chrono_literals;
using routing::Pattern;
using server::access::Throttle;

// Limit: Failed logins
TEST_CASE("failed logins are slowed, and hold up nobody elsewhere", "[access]") {
  Throttle throttle;
  Throttle::Clock::time_point now{1h};
  std::string password = "old";
  const auto attempt = [&](const std::string& address, const std::string& user, bool is_right) {
    const Throttle::Ruling ruling = throttle.judge(address, {user, password}, is_right, now);
    now += ruling.delay;
    return ruling.delay;
  };
  for (int free = 0; free < 5; ++free) CHECK(attempt("a", "ann", false) == 0ms);
  for (const auto delay : {100ms, 200ms, 400ms, 800ms, 1600ms, 2000ms, 2000ms}) {
    CHECK(attempt("a", "ann", false) == delay);
  }

  SECTION("another address or user") {
    CHECK(attempt("b", "ann", true) == 0ms);
    CHECK(attempt("a", "bob", true) == 0ms);
  }
  SECTION("a right guess waits as a wrong one does, but only once") {
    CHECK(attempt("a", "ann", true) == 2s);
    CHECK(attempt("a", "ann", true) == 0s);
    CHECK(attempt("a", "ann", false) == 2s);
  }
  SECTION("a neighbour with an old password holds up nobody, but a guesser does") {
    attempt("a", "ann", true);
    for (int again = 0; again < 30; ++again) attempt("a", "ann", false);
    CHECK(attempt("a", "ann", true) == 0s);
    for (int guess = 0; guess < 20; ++guess) {
      password = std::to_string(guess);
      attempt("a", "ann", false);
    }
    CHECK(attempt("a", "ann", true) == 2s);
  }
  SECTION("attempts at one time take turns") {
    for (const auto delay : {2s, 4s, 6s})
      CHECK(throttle.judge("a", {"ann"}, false, now).delay == delay);
    CHECK(throttle.judge("a", {"ann"}, true, now).is_refused);
  }
  SECTION("many names from one address") {
    for (int name = 0; name < 15; ++name) CHECK(attempt("a", std::to_string(name), false) == 0ms);
    CHECK(attempt("a", "another", false) == 100ms);
  }
  SECTION("a quiet time") {
    now += 11min;
    CHECK(attempt("a", "ann", false) == 0ms);
  }
}

// Limit: Addresses and names whose failed logins are remembered
TEST_CASE("failed logins from very many addresses push out the oldest", "[access]") {
  const auto delay_after_others = [](int others) {
    Throttle throttle;
    const Throttle::Clock::time_point now{1h};
    for (int failure = 0; failure < 10; ++failure) {
      throttle.judge("a", {"ann"}, false, now + failure * 2s);
    }
    for (int other = 0; other < others; ++other) {
      throttle.judge(std::to_string(other), {"ann"}, false, now + 1min);
    }
    return throttle.judge("a", {"ann"}, false, now + 1min).delay;
  };
  // An attempt makes two entries: its address, and its name there.
  constexpr int remembered = 32'768 / 2;
  CHECK(delay_after_others(remembered - 2) > 0ms);
  CHECK(delay_after_others(remembered - 1) == 0ms);
}

// Limit: A token
TEST_CASE("a token lasts for eight hours", "[access]") {
  server::management::Tokens tokens;
  const server::management::Tokens::Clock::time_point now{1h};
  const std::string token = tokens.issue({.name = "ann"}, now);
  CHECK(tokens.holder_of(token, now + 8h - 1ms).has_value());
  CHECK_FALSE(tokens.holder_of(token, now + 8h).has_value());
}

// Limit: Matching a pattern
TEST_CASE("a match may take 100,000 steps and no more", "[patterns]") {
  const auto pattern = Pattern::compile("^(?:a(?:b|c))*+$");
  const auto match = [&](std::size_t pairs) {
    std::string name;
    while (name.size() < 2 * pairs) name += "ab";
    std::size_t steps = 0;
    const auto matches = pattern->try_match(name, &steps);
    return std::pair{matches, steps};
  };
  const std::size_t per_pair = match(2).second - match(1).second;
  const std::size_t most_pairs = 1 + (100'000 - match(1).second) / per_pair;
  CHECK(match(most_pairs).first == true);
  CHECK(match(most_pairs + 1).first == std::nullopt);
}

TEST_CASE("a pattern that runs away is refused or gives up, and a usual one works", "[patterns]") {
  for (const auto* text :
       {"(a+)+$", "^(\\w+\\s?)*$", "^(a|a)*$", ".*.*.*.*.*[xy]{9}", "(", "[z-a]"}) {
    INFO(text);
    CHECK_FALSE(Pattern::compile(text));
  }
  CHECK(Pattern::compile("^(?!amq\\.)")->matches("orders"));
  CHECK_FALSE(Pattern::compile("^(?!amq\\.)")->matches("amq.gen-1"));
  CHECK(Pattern::compile(".*a.*b.*c")->matches("-a-b-c-"));
  CHECK(Pattern::compile("^.*\\..*\\..*\\.dlq$")->matches("a.b.c.dlq"));
  CHECK(Pattern::compile(std::string(Pattern::longest, 'a')));
  CHECK_FALSE(Pattern{}.matches(""));

  // No run of one character shows this one up.
  std::string pairs;
  for (int count = 0; count < 100; ++count) pairs += "ab";
  CHECK(Pattern::compile("^(ab|ab)*$")->try_match(pairs + "!") == std::nullopt);
}

TEST_CASE("a network holds the addresses under its prefix", "[access]") {
  const auto holds = [](const char* network, const char* address) {
    return server::Network::parse(network).value().contains(address);
  };
  CHECK(holds("10.0.0.0/9", "10.127.255.255"));
  CHECK_FALSE(holds("10.0.0.0/9", "10.128.0.0"));
  CHECK_FALSE(holds("10.0.0.1", "10.0.0.2"));
  CHECK_FALSE(holds("0.0.0.0/0", "::1"));
  CHECK(holds("fd00::/8", "fdab::1"));
  for (const auto* text : {"", "10.0.0", "10.0.0.0/33", "::/129", "10.0.0.0/", "host"}) {
    CHECK_FALSE(server::Network::parse(text));
  }
}

TEST_CASE("a host may use what memory is free, and claim an equal share", "[memory]") {
  constexpr std::size_t mib = std::size_t{1} << 20U;
  server::MemoryPool pool{60 * mib};
  server::MemoryPool::Member first{pool};
  server::MemoryPool::Member second{pool};
  first.report(60 * mib);
  CHECK(first.limit() == 60 * mib);
  CHECK(second.limit() == 30 * mib);
  second.report(10 * mib);
  CHECK(pool.is_exceeded());
  CHECK(first.limit() == 50 * mib);
  first.report(0);
  CHECK(second.limit() == 60 * mib);
}

// Limit: Changes that nobody waits for
TEST_CASE("a change that nobody waits for is written after 50 ms", "[limits]") {
  Rig rig;
  Client client{rig};
  client.declare("q", true);
  rig.settle();
  const routing::CommitId before = rig.last_written();

  client.put("q", 1, 1, persistent);
  rig.settle();
  rig.pass(49ms);
  rig.settle();
  CHECK(rig.last_written() == before);
  rig.pass(1ms);
  rig.settle();
  CHECK(rig.last_written() > before);
}

// Limit: A connection's commands behind ones that wait
TEST_CASE("a connection is not read while 256 KiB of its commands wait", "[limits]") {
  Rig rig;
  Client client{rig};
  Client other{rig};
  client.declare("q", true);
  client.put("q", 1, 255 * routing::kib);
  rig.settle_without_disk();
  CHECK_FALSE(client.peer().throttled);
  client.put("q", 1, routing::kib);
  rig.settle_without_disk();
  CHECK(client.peer().throttled);
  CHECK_FALSE(other.peer().throttled);

  rig.settle();
  CHECK_FALSE(client.peer().throttled);
  CHECK(rig.report("q").ready.count == 2);
}

// Limit: Time to acknowledge
TEST_CASE("a delivery may stay unacknowledged until its time-out", "[limits]") {
  Rig rig;
  Client client{rig};
  client.declare("q");
  client.put("q", 1, 1);
  client.send(amqp::BasicGet{"q"});
  rig.settle();

  rig.pass(30min - 1ms);
  CHECK_FALSE(client.is_refused());
  rig.pass(1ms);
  CHECK(client.is_refused());
  CHECK(rig.report("q").ready.count == 1);
}

// Limit: Warnings of dropped dead letters
TEST_CASE("a warning that may come with every message is due once a minute", "[limits]") {
  routing::Occasional warning;
  const routing::SteadyTime now{1h};
  CHECK(warning.is_due(now));
  CHECK_FALSE(warning.is_due(now + 1min - 1ms));
  CHECK(warning.is_due(now + 1min));
}

TEST_CASE("base64 and percent-escapes read back as they were written", "[text]") {
  for_each_seed(50, [](Random& random) {
    const std::string bytes = random.bytes(random.below(20));
    CHECK(server::from_base64(server::to_base64(bytes)) == bytes);
    CHECK(server::percent_decode(server::percent_encode(bytes)) == bytes);
  });
  for (const auto* text : {"a", "a=bc", "ab!d", "abc-"}) CHECK_FALSE(server::from_base64(text));
  for (const auto* text : {"%", "%4", "%4g", "%-1"}) CHECK_FALSE(server::percent_decode(text));
}

TEST_CASE("a close waits for a confirm whose commit stores nothing", "[routing][confirms]") {
  Rig rig{{.commits_for_every_confirm = true}};
  Client client{rig};
  client.send(amqp::ConfirmSelect{});
  client.put("nowhere", 1, 1);
  GENERATE(true, false) ? client.send(amqp::ChannelClose{}) : rig.close(client.id);
  rig.settle();
  CHECK(client.received<amqp::BasicAck>() == 1);
}

}  // namespace
}  // namespace tests
