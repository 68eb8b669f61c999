#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "routing/queue/queue_options.hpp"
#include "tests/unit/rig.hpp"
#include "tests/unit/simulation/history.hpp"

// A virtual host as plain lists, with no disk, memory limit or turns.
//
// It is given each command, works out the answers, and then judges all that the real host sends.
// Only the choice among equal consumers, and the order of dead letters that arrive together, are
// left to the host.
namespace tests::simulation {

inline constexpr routing::Duration usual_consumer_timeout = std::chrono::minutes{10};

struct Channel;
struct Queue;
using QueueRef = std::shared_ptr<Queue>;

// A basic.get is one too, for a single message.
struct Consumer {
  bool has_room() const { return no_ack || prefetch == 0 || unacknowledged < prefetch; }

  Channel* channel = nullptr;
  QueueRef queue;
  std::string tag;
  bool no_ack = false;
  bool exclusive = false;
  std::size_t prefetch = 0;
  std::int64_t priority = 0;
  std::optional<routing::Duration> timeout;
  std::size_t unacknowledged = 0;
};
using ConsumerRef = std::shared_ptr<Consumer>;

struct Queue {
  routing::Tally tally(bool held) const;
  routing::Tally length() const;
  // Puts it at the end of the lane that its stage names.
  void add(Copy& copy);
  routing::WallTime deadline_of(const Copy& copy) const;
  // The consumers that may be sent a message now.
  std::vector<const Consumer*> takers() const;

  routing::QueueDefinition definition;
  routing::QueueOptions options;  // With its policy.
  std::optional<routing::ConnectionId> owner;
  bool deleted = false;
  routing::SteadyTime last_used;
  std::vector<Copy*> copies;   // In order of delivery.
  std::vector<Copy*> waiting;  // In order of arrival.
  std::vector<Consumer*> consumers;
  Consumer* active = nullptr;  // If it has a single active consumer.
};

// Channel 0 stands for the connection.
struct Channel {
  enum class Mode : std::uint8_t { plain, confirms, transactions };
  struct Held {
    routing::SteadyTime times_out_at() const;

    Copy* copy = nullptr;
    ConsumerRef consumer;
    routing::SteadyTime sent_at;
    std::optional<routing::SteadyTime> lapses_at;
  };
  struct Reply {
    std::string payload;
    Moment promises = 0;
  };
  struct Confirm {
    bool accepted = false;
    Moment promises = 0;
  };
  struct Routed {
    Letter letter;
    bool mandatory = false;
    std::vector<QueueRef> queues;
  };

  bool takes_commands() const { return is_open && replies.empty(); }

  routing::ConnectionId connection{};
  amqp::ChannelNumber number = 0;
  bool is_open = true;
  Mode mode = Mode::plain;
  std::size_t prefetch = 0;
  std::map<std::string, ConsumerRef, std::less<>> consumers;
  ConsumerRef getter;
  std::map<routing::DeliveryTag, Held> held;
  routing::DeliveryTag last_lapsed = 0;
  std::uint32_t time_outs = 0;

  std::deque<Reply> replies;
  std::multiset<std::string> notices;  // Returns and cancels, which come in no set order.
  std::deque<Confirm> confirms;
  routing::DeliveryTag confirmed = 0;

  std::vector<Routed> uncommitted_publishes;
  std::map<routing::DeliveryTag, std::pair<Held, routing::Outcome>> uncommitted_settles;
};

// A worker's request to hold a delivery for longer.
struct Extension {
  routing::DeliveryTag tag = 0;
  std::chrono::milliseconds time{};
};

// A queue's expiry, or the first of a channel's time-outs.
struct Timer {
  routing::SteadyTime due;
  QueueRef queue;
  Channel* channel = nullptr;
};

// The keys of the policy for each kind of name: "work" is for "work-1", and so on.
using Policies = std::map<std::string, amqp::FieldTable>;

class Model {
 public:
  // The rig is only asked for the time and for counts.
  explicit Model(Rig& rig) : rig_(rig) {}

  // Commands, in model_declarations.cpp and model_channels.cpp. Each is for a channel that
  // takes_commands().
  Channel& open(routing::ConnectionId connection, amqp::ChannelNumber number);
  template <typename... Command>
  void command(Channel& channel, const Command&... command) {
    try {
      apply(channel, command...);
    } catch (const Refusal& refusal) {
      refuse(channel, refusal.code);
    }
  }
  // Requires: all of its channels take commands.
  void disconnect(routing::ConnectionId connection);
  void stop();
  void follow(const Policies& policies);
  void ring(const Timer& timer);

  // The host's side, in model_checks.cpp.
  void receive(const Event& event);
  // Whether the last command has consequences, for which the host may need its disk.
  bool has_work() const;
  // Works them out, and judges the deliveries. After a crash, some of those will never come.
  void draw_consequences();
  // Requires: the host has had all the turns that the last command needs.
  void check_state();
  // Requires: the host has had all the disk that it needs, too.
  void check_rest() const;
  void restart(const Found& found, bool crashed);

  std::vector<QueueRef> route(const Letter& letter) const;
  std::vector<Timer> timers();  // The earliest first.

  History history;
  TopologyModel topology;
  std::map<std::string, QueueRef> queues;
  std::list<Channel> channels;
  std::set<routing::ConnectionId> connections;
  std::uint64_t releases = 0;  // Of messages that have waited.
  std::uint64_t lapses = 0;

 private:
  struct Refusal : std::exception {
    explicit Refusal(amqp::ReplyCode reason) : code(reason) {}
    amqp::ReplyCode code;
  };
  struct Delivery {
    ConsumerRef consumer;
    std::string identity;
    routing::DeliveryTag tag = 0;
    bool redelivered = false;
    amqp::MessageRef message;
  };

  void apply(Channel& channel, const amqp::ExchangeDeclare& method);
  void apply(Channel& channel, const amqp::ExchangeDelete& method);
  void apply(Channel& channel, const amqp::ExchangeBind& method);
  void apply(Channel& channel, const amqp::ExchangeUnbind& method);
  void apply(Channel& channel, const amqp::QueueDeclare& method);
  void apply(Channel& channel, const amqp::QueueDelete& method);
  void apply(Channel& channel, const amqp::QueuePurge& method);
  void apply(Channel& channel, const amqp::QueueBind& method);
  void apply(Channel& channel, const amqp::QueueUnbind& method);
  void apply(Channel& channel, const amqp::BasicQos& method);
  void apply(Channel& channel, const amqp::BasicConsume& method);
  void apply(Channel& channel, const amqp::BasicCancel& method);
  void apply(Channel& channel, const amqp::BasicGet& method);
  void apply(Channel& channel, const amqp::BasicRecover& method);
  void apply(Channel& channel, const amqp::ConfirmSelect& method);
  void apply(Channel& channel, const amqp::TxSelect& method);
  void apply(Channel& channel, const amqp::TxCommit& method);
  void apply(Channel& channel, const amqp::TxRollback& method);
  void apply(Channel& channel, const amqp::ChannelClose& method);
  void apply(Channel& channel, const Letter& letter, bool mandatory);
  void apply(Channel& channel, const routing::Settle& settle);
  void apply(Channel& channel, const Extension& extension);

  static void require(bool holds, amqp::ReplyCode otherwise);
  template <typename Method>
  static void reply(Channel& channel, const Method& method, Moment promises = 0) {
    channel.replies.push_back({amqp::encode_method(method), promises});
  }
  template <typename Method>
  void reply_on_definitions(Channel& channel, const Method& method) {
    note_definitions();
    reply(channel, method, history.last_declaration());
  }
  QueueRef usable_queue(const Channel& channel, const std::string& name) const;
  void refuse(Channel& channel, amqp::ReplyCode code);
  void abandon(Channel& channel);
  void cancel(Consumer& consumer);
  void finish(const Channel::Held& held, routing::Outcome outcome);
  void add_queue(const routing::QueueDefinition& definition,
                 std::optional<routing::ConnectionId> owner);
  void configure(Queue& queue) const;
  void delete_queue(const QueueRef& queue);
  void note_definitions();
  Definitions definitions(bool only_durable) const;

  // Queues, in model_queues.cpp.
  Copy& enqueue(Queue& queue, const Letter& letter, bool stores_any);
  void remove(Queue& queue, Copy& copy);
  void dead_letter(const Queue& source, Letter letter, routing::DeathReason reason, Copy* from);
  bool drop_from(Queue& queue);
  const Delivery* delivery_of(const Copy& copy) const;
  void deliver(const Delivery& delivery);

  // In model_waiting.cpp.
  void move(Queue& queue, Copy& copy, Stage stage);
  void back_off(Queue& queue, Copy& copy);
  bool release_in(Queue& queue);
  void check_holds(Channel& channel);

  void receive_confirm(Channel& channel, routing::DeliveryTag tag, bool multiple, bool accepted);
  void check_definitions() const;

  Rig& rig_;
  Policies policies_;
  bool is_stopping_ = false;
  bool has_moved_ = false;  // In this command. The host may have to read the message first.
  bool may_have_new_definitions_ = false;
  std::deque<Delivery> deliveries_;  // Received, and not yet judged.
  std::size_t bytes_sent_ = 0;       // Since the last command.
};

}  // namespace tests::simulation
