// The input is what a few clients do. It runs twice, with the reads cut in different places.

#include "amqp/content.hpp"
#include "server/connection/protocol.hpp"
#include "tests/fuzz/host.hpp"
#include "tests/fuzz/replies.hpp"
#include "tests/fuzz/session_seeds.hpp"

namespace tests::fuzz {
namespace {

using namespace std::chrono_literals;
using amqp::FrameType;
using routing::ConnectionId;
using server::Peer;
using server::Protocol;
using server::access::Verdict;

constexpr std::size_t most_clients = 3;
constexpr std::size_t max_message_size = 40'000;

// So small that a few steps use up the first two.
std::shared_ptr<routing::Allowances> small_allowances() {
  using routing::Allowance;
  // NOLINTNEXTLINE(modernize-make-shared): an Allowance cannot be moved.
  return std::shared_ptr<routing::Allowances>{
      new routing::Allowances{.bodies = Allowance{3 * max_message_size},
                              .transactions = Allowance{max_message_size},
                              .deliveries = Allowance{},
                              .frames = Allowance{},
                              .buffers = Allowance{},
                              .intake = Allowance{}}};
}

class GuestsOnly final : public server::access::Doorkeeper {
 public:
  std::string cluster_name() const override { return "fuzz"; }
  Verdict log_in(const server::access::Credentials& given, const Peer& peer) override {
    if (given.user != "guest" || given.password != "guest") return refuse(peer, "");
    return {server::access::User{"guest"}};
  }
  Verdict log_in_by_certificate(const Peer& /*peer*/) override {
    return {server::access::User{"without-permissions"}, 1s};
  }
  Verdict refuse(const Peer& /*peer*/, std::string_view /*why*/) override { return {{}, 1s}; }
  amqp::Result<server::access::Admission> admit(const std::string& user,
                                                const std::string& virtual_host) override {
    if (virtual_host != "/") return routing::no_access(virtual_host, user);
    return server::access::Admission{};
  }
};

void write_step(amqp::Writer& out, Act act, std::string_view bytes) {
  if (act == Act::bytes) {
    out.bytes(bytes);
    return;
  }
  amqp::Reader in{bytes};
  const amqp::ChannelNumber channel = in.u8();
  if (act == Act::message) {
    const std::string body(in.u16(), 'x');
    amqp::write_frame(out, {FrameType::method, channel, in.short_string()});
    amqp::write_content(out, channel, in.rest(), body, amqp::smallest_frame_max);
  } else {
    constexpr std::array types{FrameType::method, FrameType::header, FrameType::body};
    amqp::write_frame(out, {types.at(static_cast<std::size_t>(act)), channel, in.rest()});
  }
}

struct Client {
  Client(ConnectionId id, GuestsOnly& doorkeeper, const server::Headroom& headroom)
      : protocol(id, doorkeeper, {}, headroom) {}

  Protocol protocol;
  amqp::Writer unsent;
  Replies replies;
  bool reads = true;
  bool has_socket = true;
};

// Stands in for the sockets and the event loop.
class Broker {
 public:
  explicit Broker(bool cuts_reads) : cuts_reads_(cuts_reads) { start(); }

  void take(const Step& step) {
    amqp::Reader in{step.bytes};
    const auto act = static_cast<Act>(step.kind & act_bits);
    switch (act) {
      case Act::method:
      case Act::header:
      case Act::body:
      case Act::message:
      case Act::bytes: write_step(client().unsent, act, step.bytes); break;
      case Act::change_client: change_client(in.u8() % most_clients); break;
      case Act::wait: host_->pass(in.u16() * 100ms); break;
      case Act::drop_socket: drop_socket(); break;
      case Act::toggle_reading: client().reads = !client().reads; break;
      case Act::toggle_disk: host_->disk_is_stalled = !host_->disk_is_stalled; break;
      case Act::toggle_alarm:
        headroom_.allowances->disk_is_low = !headroom_.allowances->disk_is_low;
        break;
      case Act::restart_host: restart(); break;
      case Act::give_up_input: client().protocol.give_up_input(amqp::shutdown_error()); break;
      default: break;
    }
    if ((step.kind & pipelined) == 0) exchange_bytes();
  }

  // Returns all that the clients were sent.
  std::string finish() {
    exchange_bytes();
    host_->stop();
    for (auto& [id, one] : clients_) {
      one.reads = true;
      write_to(one);
      expect(one.protocol.phase() != Protocol::Phase::open &&
                 one.protocol.phase() != Protocol::Phase::leaving_host,
             "a connection outlasts its host");
    }
    start();
    host_.reset();
    const routing::Allowances& all = *headroom_.allowances;
    expect(all.bodies.used() + all.transactions.used() + all.deliveries.used() +
                   all.buffers.used() + all.intake.used() ==
               0,
           "an allowance is not given back");
    return std::move(transcript_);
  }

 private:
  // Throws if the store does not hold together.
  void start() {
    clients_.clear();
    seats_ = {};
    host_.emplace(store_, routing::Settings{.write_memory = max_message_size,
                                            .allowances = headroom_.allowances});
    host_->on_output = [this](routing::Output&& output) {
      Client& receiver = clients_.at(output.connection);
      if (receiver.has_socket) receiver.protocol.receive(std::move(output));
    };
  }

  void restart() {
    for (auto& [id, one] : clients_) {
      one.protocol.abort(amqp::shutdown_error());
      write_to(one);
    }
    start();
  }

  Client& client() {
    ConnectionId& id = seats_.at(seat_);
    if (id == ConnectionId{}) id = ConnectionId{clients_.size() + 1};
    return clients_.try_emplace(id, id, doorkeeper_, headroom_).first->second;
  }

  void change_client(std::size_t seat) {
    static const Steps handshake = handshake_steps();
    seat_ = seat;
    if (seat == 0 || seats_.at(seat) != ConnectionId{}) return;
    for (const Step& step : handshake) {
      write_step(client().unsent, static_cast<Act>(step.kind), step.bytes);
    }
  }

  void drop_socket() {
    client().protocol.lose_socket();
    client().has_socket = false;
    seats_.at(seat_) = {};
  }

  void exchange_bytes() {
    for (auto& [id, one] : clients_) {
      if (one.has_socket && one.protocol.has_stopped())
        one.protocol.receive({}, headroom_.shortage());
      if (one.has_socket && one.protocol.wants_input()) read_from(one);
      if (auto input = one.protocol.take_input()) host_->handle(std::move(*input));
    }
    host_->settle();
    for (auto& [id, one] : clients_) write_to(one);
    for (const std::string& warning : std::exchange(host_->warnings, {})) {
      expect(warning.find("damaged") == std::string::npos, "{}", warning);
    }
  }

  void read_from(Client& one) const {
    const amqp::Writer bytes = std::exchange(one.unsent, {});
    if (cuts_reads_) {
      in_pieces(bytes.view(), bytes.size(),
                [&](std::string_view piece) { one.protocol.receive(piece, headroom_.shortage()); });
    } else if (!bytes.empty()) {
      one.protocol.receive(bytes.view(), headroom_.shortage());
    }
    one.protocol.end_hold();
  }

  void write_to(Client& one) {
    while (one.has_socket && one.reads && one.protocol.has_output()) {
      server::WriteBuffer out;
      one.protocol.fill(out, cuts_reads_ ? 1 : amqp::smallest_frame_max);
      one.replies.take(out.frames().view());
      transcript_ += out.frames().view();
    }
  }

  bool cuts_reads_;
  server::Headroom headroom_{small_allowances(), max_message_size};
  GuestsOnly doorkeeper_;
  MemoryStore store_;
  std::optional<Host> host_;
  std::map<ConnectionId, Client> clients_;
  std::array<ConnectionId, most_clients> seats_{};  // Who has each number; 0 for nobody.
  std::size_t seat_ = 0;
  std::string transcript_;
};

std::string transcript_of(const Steps& steps, bool cuts_reads) {
  Broker broker{cuts_reads};
  for (const Step& step : steps) broker.take(step);
  return broker.finish();
}

void run_connection(std::string_view input) {
  const Steps steps = steps_in(input);
  expect(transcript_of(steps, false) == transcript_of(steps, true),
         "the replies depend on where the reads end");
}

}  // namespace

const Target connection_target{"connection", run_connection, session_seeds, mutate_steps};

}  // namespace tests::fuzz
