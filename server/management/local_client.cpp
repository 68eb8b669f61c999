#include "server/management/local_client.hpp"

#include "server/runtime/host_runner.hpp"

namespace server::management {
namespace {

constexpr std::chrono::seconds patience{30};

[[noreturn]] void throw_for_close(std::string_view close_payload) {
  amqp::ConnectionClose close;
  amqp::decode_method(close_payload, close);
  constexpr std::string_view separator = " - ";
  throw_for(
      static_cast<amqp::ReplyCode>(close.reply_code),
      std::string{close.reply_text.substr(close.reply_text.find(separator) + separator.size())});
}

}  // namespace

LocalClient::LocalClient(std::shared_ptr<HostRunner> host, const std::string& user)
    : host_(std::move(host)),
      outputs_(std::make_shared<storage::Mailbox<routing::Output>>()),
      id_(host_->attach(
          [outputs = outputs_](routing::Output&& output) { outputs->put(std::move(output)); })) {
  host_->submit(
      {id_, routing::ClientInfo{.channel_max = 1, .user = user, .deliveries_lapse = false}});
}

LocalClient::LocalClient(const Call& call) : LocalClient(call.host(), call.user.name) {
  this->call(amqp::ChannelOpen{});
}

LocalClient::~LocalClient() { host_->submit({.connection = id_, .farewell = ""}); }

void LocalClient::submit(std::vector<routing::Command> commands) {
  host_->submit({.connection = id_,
                 .commands = std::move(commands),
                 .written = std::exchange(unreported_weight_, 0)});
}

routing::Send LocalClient::receive() {
  for (std::vector<routing::Output> outputs; received_.empty();) {
    outputs_->take(outputs, patience);
    if (outputs.empty()) {
      throw Refused{
          503, "unavailable",
          fmt::format("the virtual host has not answered in {} s; the request may yet take effect",
                      patience.count())};
    }
    for (routing::Output& output : outputs) {
      unreported_weight_ += output.weight;
      for (auto& effect : output.effects)
        received_.push_back(std::get<routing::Send>(std::move(effect)));
      if (output.farewell) received_.push_back({std::move(*output.farewell)});
    }
  }
  routing::Send next = std::move(received_.front());
  received_.pop_front();
  if (const amqp::MethodId id = amqp::id_of(next.payload);
      id == amqp::ChannelClose::id || id == amqp::ConnectionClose::id) {
    throw_for_close(next.payload);
  }
  return next;
}

}  // namespace server::management
