#pragma once

#include "amqp/method_codec.hpp"

// Calls `visit` with an empty method of each type.
namespace tests::fuzz {

template <typename... Methods>
void for_each_of(auto visit) {
  (visit(Methods{}), ...);
}

void for_each_broker_method(auto visit) {
  using namespace amqp;
  for_each_of<ConnectionStart, ConnectionTune, ConnectionOpenOk, ConnectionClose, ConnectionCloseOk,
              ConnectionBlocked, ConnectionUnblocked, ConnectionUpdateSecretOk, ChannelOpenOk,
              ChannelFlowOk, ChannelClose, ChannelCloseOk, AccessRequestOk, ExchangeDeclareOk,
              ExchangeDeleteOk, ExchangeBindOk, ExchangeUnbindOk, QueueDeclareOk, QueueBindOk,
              QueuePurgeOk, QueueDeleteOk, QueueUnbindOk, BasicQosOk, BasicConsumeOk, BasicCancel,
              BasicCancelOk, BasicReturn, BasicDeliver, BasicGetOk, BasicGetEmpty, BasicAck,
              BasicNack, BasicRecoverOk, ConfirmSelectOk, TxSelectOk, TxCommitOk, TxRollbackOk>(
      visit);
}

void for_each_method(auto visit) {
  using namespace amqp;
  for_each_broker_method(visit);
  for_each_of<ConnectionStartOk, ConnectionTuneOk, ConnectionOpen, ConnectionUpdateSecret,
              ChannelOpen, ChannelFlow, AccessRequest, ExchangeDeclare, ExchangeDelete,
              ExchangeBind, ExchangeUnbind, QueueDeclare, QueueBind, QueuePurge, QueueDelete,
              QueueUnbind, BasicQos, BasicConsume, BasicPublish, BasicGet, BasicReject,
              BasicRecoverAsync, BasicRecover, ConfirmSelect, TxSelect, TxCommit, TxRollback>(
      visit);
}

}  // namespace tests::fuzz
