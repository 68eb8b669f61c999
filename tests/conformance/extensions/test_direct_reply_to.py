"""Replies through the pseudo-queue amq.rabbitmq.reply-to."""

import pytest

from conformance.extensions.tools import is_routed, send
from support.client import Consumer, bodies, get, publish, queue_exists
from support.replies import expect_channel_close, queue_in_vhost
from support.waiting import wait_until

REPLY_TO = "amq.rabbitmq.reply-to"


@pytest.fixture
def make_request(channel, queue):
    """make_request(requester) returns its reply consumer and the address that `channel` sees."""
    def request(requester):
        replies = Consumer(requester, REPLY_TO, auto_ack=True)
        publish(requester, queue, b"request", reply_to=REPLY_TO)
        return replies, get(channel, queue, auto_ack=True).properties.reply_to

    return request


def test_replies_reach_the_requester_in_order(connect, channel, make_request):
    replies, address = make_request(connect().channel())
    assert address.startswith(REPLY_TO + ".")
    for body in b"1", b"2":
        send(channel, "", address, body, mandatory=True, correlation_id="call")

    assert bodies(replies.wait_for(2)) == [b"1", b"2"]
    method, properties, _ = replies.messages[0]
    assert (method.exchange, method.routing_key, method.consumer_tag) == ("", address, replies.tag)
    assert properties.correlation_id == "call"


@pytest.mark.deliberate_difference("RabbitMQ has no delayed delivery")
def test_a_reply_cannot_be_delayed(connect, channel, make_request):
    _, address = make_request(connect().channel())
    with expect_channel_close(channel, 406, "a direct reply has no queue to wait in..."):
        publish(channel, address, b"reply", headers={"x-deliver-after": 5000})


def test_each_channel_gets_only_its_own_replies(connection, channel, make_request):
    requests = [make_request(requester) for requester in (channel, connection.channel())]
    for _, address in requests:
        publish(channel, address, address.encode())
    for replies, address in requests:
        assert bodies(replies.wait_for(1)) == [address.encode()]


def test_only_the_pseudo_queues_name_is_rewritten(channel, queue):
    Consumer(channel, REPLY_TO, auto_ack=True)
    publish(channel, queue, b"request", reply_to=REPLY_TO, message_id="m", headers={"own": 1})
    publish(channel, queue, b"request", reply_to="ordinary")
    rewritten, ordinary = get(channel, queue).properties, get(channel, queue).properties
    assert (rewritten.message_id, rewritten.headers) == ("m", {"own": 1})
    assert ordinary.reply_to == "ordinary"


def test_a_reply_to_a_requester_that_has_gone_is_confirmed_and_not_returned(connect, channel,
                                                                            make_request):
    requester = connect()
    _, address = make_request(requester.channel())
    requester.close()
    assert is_routed(channel, "", address)


def test_a_reply_to_a_made_up_address_is_returned(channel):
    assert not is_routed(channel, "", REPLY_TO + ".made-up")


@pytest.mark.parametrize("passive", [False, True], ids=["active", "passive"])
def test_the_bare_name_and_a_live_address_can_be_declared(connect, channel, make_request, passive):
    _, address = make_request(connect().channel())
    for name in REPLY_TO, address:
        reply = channel.queue_declare(name, passive=passive).method
        assert (reply.queue, reply.message_count, reply.consumer_count) == (name, 0, 1)


@pytest.mark.parametrize("leave", [Consumer.cancel, lambda replies: replies.channel.close()],
                         ids=["cancel", "close"])
def test_an_address_ends_with_its_consumer(connect, connection, make_request, leave):
    replies, address = make_request(connect().channel())
    assert queue_exists(connection, address)
    leave(replies)
    assert wait_until(lambda: not queue_exists(connection, address), "the address to end")


def test_a_channel_can_start_again_after_a_cancel(connect, channel, make_request):
    requester = connect().channel()
    make_request(requester)[0].cancel()
    replies, address = make_request(requester)
    publish(channel, address, b"reply")
    assert bodies(replies.wait_for(1)) == [b"reply"]


@pytest.mark.parametrize("use", [
    lambda channel: channel.basic_get(REPLY_TO),
    lambda channel: channel.queue_bind(REPLY_TO, "amq.direct", "key"),
], ids=["get", "bind"])
def test_the_pseudo_queue_is_no_real_queue(channel, use):
    with expect_channel_close(channel, 404, f"no {queue_in_vhost(REPLY_TO)}"):
        use(channel)


def test_deleting_the_pseudo_queue_succeeds(channel):
    assert channel.queue_delete(REPLY_TO).method.message_count == 0


def test_the_consumer_must_be_no_ack(channel):
    with expect_channel_close(channel, 406, "reply consumer cannot acknowledge"):
        Consumer(channel, REPLY_TO)


def test_a_channel_has_one_reply_consumer(channel):
    Consumer(channel, REPLY_TO, auto_ack=True)
    with expect_channel_close(channel, 406, "reply consumer already set"):
        Consumer(channel, REPLY_TO, auto_ack=True)


def test_a_request_needs_a_reply_consumer_on_its_own_channel(connection, channel, queue):
    Consumer(connection.channel(), REPLY_TO, auto_ack=True)
    with expect_channel_close(channel, 406, "fast reply consumer does not exist"):
        publish(channel, queue, b"request", reply_to=REPLY_TO)
