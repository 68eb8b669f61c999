#include "tests/unit/simulation/clients.hpp"

#include <algorithm>

namespace tests::simulation {
namespace {

using routing::DestinationKind;
using routing::Outcome;
using std::chrono::milliseconds;

constexpr const char* dead_exchange = "dead";  // It leads to work queues only.
constexpr const char* hash_type = "x-consistent-hash";
constexpr milliseconds shortest_timeout{20'000};

std::string kind_of(const std::string& name) { return name.substr(0, name.find('-')); }

}  // namespace

Channel* Clients::any_channel() {
  std::vector<Channel*> free;
  for (Channel& channel : model_.channels) {
    if (channel.takes_commands()) free.push_back(&channel);
  }
  return free.empty() ? nullptr : *random_.place_in(free);
}

void Clients::connect() {
  if (model_.connections.size() < 4) simulation_.connect();
  open_channel();
}

void Clients::disconnect() {
  if (!model_.connections.empty()) simulation_.disconnect(*random_.place_in(model_.connections));
}

void Clients::open_channel() {
  if (model_.connections.empty()) simulation_.connect();
  if (std::ranges::count(model_.channels, true, &Channel::is_open) >= 6) return;
  Channel& channel = simulation_.open(*random_.place_in(model_.connections));
  if (random_.percent(25)) {
    simulation_.send(channel, amqp::TxSelect{});
  } else if (random_.percent(85)) {
    simulation_.send(channel, amqp::ConfirmSelect{});
  }
}

std::string Clients::any_queue() {
  if (model_.queues.empty() || random_.percent(mistake_percent_)) return work_queue();
  return random_.place_in(model_.queues)->first;
}

std::string Clients::any_exchange() {
  std::string name = random_.one_of(
      {"exchange-1", "exchange-2", "exchange-3", "exchange-4", dead_exchange, "amq.topic"});
  const bool exists = model_.topology.find(name) != nullptr;
  return exists || random_.percent(mistake_percent_) ? name : "amq.fanout";
}

std::string Clients::any_key() { return random_.one_of({"a", "a", "b", "a.b", "b.a.b", ""}); }

amqp::FieldTable Clients::any_headers() {
  amqp::FieldTable headers;
  for (const char* name : {"colour", "shape"}) {
    if (random_.percent(60)) headers.add_text(name, random_.one_of({"x", "y"}));
  }
  return headers;
}

std::vector<std::string> Clients::settings_for(std::string_view kind) const {
  if (kind == TopologyModel::policy_prefix) return {"alternate-exchange"};
  std::vector<std::string> settings{
      "dead-letter-exchange",   "max-priority",     "expires",
      "single-active-consumer", "consumer-timeout", "visibility-timeout"};
  if (kind != "brief") settings.emplace_back("delivery-limit");
  if (kind == "short") {
    settings.insert(settings.end(), {"max-length", "max-length-bytes", "overflow"});
    return settings;
  }
  if (uses_queue_ttl_) settings.emplace_back("message-ttl");
  if (uses_backoff_) settings.insert(settings.end(), 3, "delayed-retry-min");
  return settings;
}

void Clients::add_setting(amqp::FieldTable& table, std::string_view kind, const std::string& prefix,
                          const std::string& setting) {
  const std::string name = prefix + setting;
  const auto one_of = [&](std::initializer_list<std::int64_t> numbers) {
    table.add_integer(name, random_.one_of(numbers));
  };
  if (setting == "alternate-exchange") table.add_text(name, any_exchange());
  if (setting == "dead-letter-exchange") table.add_text(name, dead_exchange);
  if (setting == "max-priority") one_of({1, 3});
  if (setting == "expires") one_of({5000, 90'000, 3'600'000});
  if (setting == "single-active-consumer") table.add_boolean(name, true);
  if (setting == "consumer-timeout") one_of({shortest_timeout.count(), 45'000});
  if (setting == "visibility-timeout") one_of({3000, 30'000});
  if (setting == "delayed-retry-min") one_of({0, 5, 40, 700});
  if (setting == "delivery-limit") one_of({0, 1, 3, -1});
  if (setting == "max-length") one_of({0, 2, 5, 30});
  if (setting == "max-length-bytes") one_of({2000, 100'000});
  if (setting == "message-ttl") one_of({kind == "brief" ? 0 : 1, 100, 500, 5000});
  if (setting == "overflow") {
    table.add_text(name, random_.one_of({"drop-head", "reject-publish", "reject-publish-dlx"}));
  }
}

void Clients::declare_queue(Channel& channel) {
  const std::string name = random_.percent(50)
                               ? work_queue()
                               : random_.one_of({"short-1", "short-2", "brief-1", "brief-2"});
  if (const auto found = model_.queues.find(name); found != model_.queues.end()) {
    const Queue& queue = *found->second;
    const bool is_mistake = random_.percent(mistake_percent_);
    if (queue.owner.value_or(channel.connection) != channel.connection && !is_mistake) return;
    simulation_.send(channel, amqp::QueueDeclare{name, random_.percent(30),
                                                 queue.definition.durable, queue.owner.has_value(),
                                                 queue.definition.auto_delete != is_mistake, false,
                                                 queue.definition.arguments});
    return;
  }

  const std::string kind = kind_of(name);
  amqp::QueueDeclare method{.queue = name, .durable = random_.percent(durable_percent_)};
  if (kind == "brief") {
    method.exclusive = random_.percent(30);
    method.auto_delete = !method.exclusive || random_.percent(30);
  } else if (method.durable && random_.percent(15)) {
    method.arguments.add_text("x-queue-type", "quorum");
  }
  if (random_.percent(40)) {
    method.arguments.add_text("x-dead-letter-exchange", random_.one_of({"", "", dead_exchange}))
        .add_text("x-dead-letter-routing-key", work_queue());
  }
  for (const std::string& setting : settings_for(kind)) {
    const bool is_usual = setting == "max-length" || setting == "overflow";
    if (!method.arguments.view().find("x-" + setting) &&
        random_.percent(is_usual ? 70 : setting_percent_)) {
      add_setting(method.arguments, kind, "x-", setting);
    }
  }
  if (method.arguments.view().find("x-delayed-retry-min")) {
    method.arguments.add_text("x-delayed-retry-type", random_.one_of({"all", "failed", "returned"}))
        .add_integer("x-delayed-retry-max", random_.one_of({50, 5000}));
    if (random_.percent(50)) method.arguments.add_integer("x-delayed-retry-factor", 2);
  }
  simulation_.send(channel, method);
}

void Clients::remove_queue(Channel& channel) {
  if (random_.percent(50)) {
    simulation_.send(channel, amqp::QueuePurge{any_queue()});
  } else {
    simulation_.send(channel,
                     amqp::QueueDelete{any_queue(), random_.percent(10), random_.percent(10)});
  }
}

void Clients::declare_exchange(Channel& channel) {
  amqp::ExchangeDeclare method{
      .exchange =
          random_.percent(30) ? dead_exchange : fmt::format("exchange-{}", 1 + random_.below(4)),
      .type = random_.one_of({"direct", "fanout", "fanout", "topic", "headers", hash_type}),
      .durable = random_.percent(durable_percent_),
      .auto_delete = random_.percent(20),
      .internal = random_.percent(10)};
  if (method.exchange != dead_exchange && random_.percent(setting_percent_)) {
    add_setting(method.arguments, "", "", "alternate-exchange");
  }
  if (model_.topology.find(method.exchange) == nullptr || random_.percent(mistake_percent_)) {
    simulation_.send(channel, method);
  }
}

void Clients::remove_exchange(Channel& channel) {
  if (const std::string name = any_exchange(); !name.starts_with("amq.")) {
    simulation_.send(channel, amqp::ExchangeDelete{name, random_.percent(20)});
  }
}

void Clients::bind(Channel& channel) {
  const std::string source = any_exchange();
  const routing::ExchangeDefinition* const exchange = model_.topology.find(source);
  const std::string type = exchange == nullptr ? "" : exchange->type;
  std::string key = any_key();
  if (type == "topic") key = random_.one_of({"#", "a", "a.*", "#.b", "*"});
  if (type == hash_type) key = random_.one_of({"1", "3"});
  amqp::FieldTable arguments;
  if (type == "headers")
    arguments = any_headers().add_text("x-match", random_.one_of({"all", "any"}));

  if (source != dead_exchange && random_.percent(25)) {
    simulation_.send(channel, amqp::ExchangeBind{any_exchange(), source, key, false, arguments});
  } else if (const std::string queue = any_queue();
             source != dead_exchange || kind_of(queue) == "work") {
    simulation_.send(channel, amqp::QueueBind{queue, source, key, false, arguments});
  }
}

void Clients::unbind(Channel& channel) {
  if (model_.topology.bindings.empty()) return;
  const routing::BindingDefinition b = *random_.place_in(model_.topology.bindings);
  if (b.kind == DestinationKind::queue) {
    simulation_.send(channel, amqp::QueueUnbind{b.destination, b.source, b.key, b.arguments});
  } else {
    simulation_.send(channel,
                     amqp::ExchangeUnbind{{b.destination, b.source, b.key, false, b.arguments}});
  }
}

// One key at a time, since a policy reaches the queues one by one.
void Clients::change_policy() {
  const std::string kind = random_.one_of({"work", "work", "short", "short", "brief", "exchange"});
  const std::vector<std::string> settings = settings_for(kind);
  const std::string setting = *random_.place_in(settings);
  // A TTL that changes reaches a message that has been retried only at the head of its lane.
  if (setting == "message-ttl" && uses_backoff_) return;
  // It must not make a time-out overdue.
  const auto holds_any = [](const Channel& c) {
    return !c.held.empty() || !c.uncommitted_settles.empty();
  };
  if (setting == "consumer-timeout" && std::ranges::any_of(model_.channels, holds_any)) return;

  amqp::FieldTable changed;
  for (const auto& [name, value] : policies_[kind].view()) {
    if (name != setting) changed.add(name, value);
  }
  if (random_.percent(65)) add_setting(changed, kind, "", setting);
  policies_[kind] = changed;
  simulation_.set_policies(policies_);
}

std::size_t Clients::any_size() {
  using routing::mib;
  if (huge_bodies_left_ > 0 && random_.percent(3)) {
    --huge_bodies_left_;
    return (1 + random_.below(4)) * mib + random_.one_of<std::size_t>({0, 1, mib / 2, mib - 1});
  }
  if (random_.percent(large_percent_)) return amqp::large_body_size - 1 + random_.below(8);
  return sizeof(Letter::id) + random_.below(random_.one_of({8, 600, 3000}));
}

void Clients::publish(Channel& channel) {
  Letter letter{++last_number_, any_size(), {.persistent = random_.percent(persistent_percent_)}};
  if (random_.percent(50)) letter.exchange = any_exchange();
  const routing::ExchangeDefinition* const exchange = model_.topology.find(letter.exchange);
  if (exchange != nullptr && exchange->internal && !random_.percent(mistake_percent_)) return;

  const auto key = [&] { return letter.exchange.empty() ? any_queue() : any_key(); };
  letter.key = key();
  while (random_.percent(10)) letter.cc.push_back(key());
  while (random_.percent(10)) letter.bcc.push_back(key());
  letter.headers = any_headers();
  if (random_.percent(30)) letter.traits.priority = random_.below(5);
  const auto is_short = [](const QueueRef& q) { return kind_of(q->definition.name) == "short"; };
  const bool meets_limit = std::ranges::any_of(model_.route(letter), is_short);
  if (random_.percent(delay_percent_)) {
    // Which message a limit drops would depend on how fast the due ones are read.
    if (meets_limit) {
      letter.traits.deliver_at = routing::WallTime{milliseconds{200'000'000'000'000}};
    } else {
      letter.traits.delay = milliseconds{random_.below(random_.one_of({3, 100, 2000, 100'000}))};
    }
  }
  if (random_.percent(ttl_percent_) && !meets_limit) {
    letter.traits.ttl = milliseconds{random_.below(random_.one_of({2, 100, 2000, 100'000}))};
  }
  simulation_.publish(channel, letter, random_.percent(30));
}

void Clients::put(Channel& channel, const std::string& queue, std::size_t size) {
  simulation_.publish(channel, {++last_number_, size, {.persistent = true}, "", queue}, false);
}

void Clients::get(Channel& channel) {
  simulation_.send(channel, amqp::BasicGet{any_queue(), random_.percent(20)});
}

void Clients::consume(Channel& channel) {
  if (random_.percent(channel.prefetch == 0 ? 80 : 20)) {
    simulation_.send(channel, amqp::BasicQos{0, random_.one_of<std::uint16_t>({0, 1, 1, 3, 10})});
  }
  amqp::BasicConsume method{.queue = any_queue(),
                            .consumer_tag = std::to_string(++last_number_),
                            .no_ack = random_.percent(10),
                            .exclusive = random_.percent(mistake_percent_)};
  if (random_.percent(40)) method.arguments.add_integer("x-priority", random_.one_of({-1, 1, 5}));
  if (random_.percent(15)) add_setting(method.arguments, "", "x-", "consumer-timeout");
  simulation_.send(channel, method);
}

void Clients::cancel(Channel& channel) {
  if (channel.consumers.empty()) return;
  simulation_.send(channel, amqp::BasicCancel{random_.place_in(channel.consumers)->first});
}

void Clients::settle(Channel& channel, Outcome outcome) {
  if (channel.held.empty()) return;
  const bool is_mistake = random_.percent(mistake_percent_) && random_.percent(20);
  routing::Settle settle{is_mistake ? UINT32_MAX : random_.place_in(channel.held)->first,
                         random_.percent(25), outcome};
  if (channel.last_lapsed > 0 && random_.percent(15)) settle.tag = channel.last_lapsed;
  // After more deaths, two copies of a message could have the same x-death.
  for (const auto& [tag, held] : channel.held) {
    const bool is_covered = settle.multiple ? tag <= settle.tag : tag == settle.tag;
    if (outcome == Outcome::reject && is_covered && held.copy->letter.deaths.size() > 1) {
      settle.outcome = Outcome::ack;
    }
  }
  simulation_.settle(channel, settle);
}

void Clients::extend(Channel& channel) {
  if (channel.held.empty()) return;
  simulation_.extend(channel, {random_.place_in(channel.held)->first + random_.below(2),
                               milliseconds{random_.one_of({1000, 60'000})}});
}

void Clients::end_transaction(Channel& channel) {
  if (channel.mode != Channel::Mode::transactions) return;
  random_.percent(85) ? simulation_.send(channel, amqp::TxCommit{})
                      : simulation_.send(channel, amqp::TxRollback{});
}

}  // namespace tests::simulation
