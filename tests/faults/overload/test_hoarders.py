"""Clients that take memory and do not give it back."""

import pytest
from pika import spec

from faults.limits.edges import narrow_socket, unread_by_broker, unread_by_client
from faults.overload.crowd import LARGEST_BODY, LIMIT, offer, publish_frames, send_together
from support import wire
from support.backlog import MIB, Backlog
from support.waiting import wait_until

DIRECT_REPLIES = "amq.rabbitmq.reply-to"


def start_message(size, channel=1):
    return (wire.method_frame(channel, spec.Basic.Publish(routing_key="jobs"))
            + wire.header_frame(channel, size))


@pytest.mark.limit("A stalled client that holds memory")
def test_half_sent_messages_make_way(broker, open_raw, serves_bystander, one_thread_count):
    all_but_the_end = publish_frames("jobs", bytes(LARGEST_BODY))[:-1000]
    holders = [open_raw(broker) for _ in range(2)]
    send_together(holders, all_but_the_end)
    waiters = [open_raw(broker) for _ in range(30)]
    assert all(offer(client, all_but_the_end) < LARGEST_BODY for client in waiters)

    serves_bystander()
    serves_bystander(MIB)
    for client in holders:
        client.expect_connection_close(506, "the broker is short of memory, and this ...")


def test_a_half_sent_message_may_wait_while_nobody_needs_its_memory(broker, open_raw):
    client, frames = open_raw(broker), publish_frames("jobs", bytes(LARGEST_BODY))
    client.call(spec.Queue.Declare(queue="jobs"))
    client.send_bytes(frames[:-1000])
    Backlog("others", 100, MIB // 2).fill(open_raw(broker))
    client.send_bytes(frames[-1000:])
    assert client.message_count("jobs") == 1


@pytest.mark.limit("Half-sent messages on a connection's other channels")
@pytest.mark.parametrize("margin", [-4096, 0], ids=["under", "over"])
def test_one_connection_cannot_wait_for_itself(broker, open_raw, serves_bystander, margin):
    client = open_raw(broker)
    client.call(spec.Channel.Open(), 2)
    client.send_bytes(start_message(LIMIT // 4 + margin), start_message(0, channel=2))
    if margin:
        client.round_trip(2)
    else:
        client.expect_connection_close(506, f"more than {LIMIT // 4} bytes of messages are ...")
    serves_bystander()


@pytest.mark.limit("Half-received frames")
def test_half_sent_frames(broker, open_raw, serves_bystander, scale, one_thread_count):
    method = wire.method_frame(1, spec.Basic.Publish(routing_key="jobs"))
    header = wire.header_frame(1, 0, wire.headers_property(
        wire.entries({"k": wire.field("x", bytes(130_000))})))
    crowd = [open_raw(broker) for _ in range(max(scale(600), 50))]
    for client in crowd:
        offer(client, method + header[:-1])
    serves_bystander()
    serves_bystander(20_000)
    wait_until(lambda: "has left a message half sent" in broker.log, "a sender to be closed")


@pytest.mark.limit("Buffers of all connections")
@pytest.mark.parametrize("size, consumers", [(30_000, 500), (8 * MIB, 12)], ids=["small", "large"])
def test_consumers_that_never_read(broker, open_raw, serves_bystander, one_thread_count,
                                   size, consumers):
    # Not scaled: the kernel's buffers for this crowd take some 40 MiB before the broker holds any.
    filler, count = open_raw(broker), 128 * MIB // size
    filler.call(spec.Queue.Declare(queue="jobs", durable=True))
    filler.publish_confirmed("jobs", [(bytes(size), wire.PERSISTENT)] * count)
    crowd = [open_raw(broker, narrow_socket(broker.url)) for _ in range(consumers)]
    for client in crowd:
        client.send(spec.Basic.Consume(queue="jobs", nowait=True))

    wait_until(lambda: "does not read what it is sent" in broker.log, "a consumer to be closed")
    serves_bystander()
    for client in crowd:
        client.drop()
    serves_bystander(4 * MIB)
    wait_until(lambda: filler.message_count("jobs") == count, "every message to come back")


@pytest.mark.limit("Unacknowledged deliveries")
def test_a_consumer_that_never_acknowledges(broker, open_raw, serves_bystander, scale):
    greedy, modest, count = open_raw(broker), open_raw(broker), max(scale(1_000_000), 50_000)
    most = LIMIT // 8 // 256
    greedy.call(spec.Queue.Declare(queue="jobs"))
    greedy.consume("jobs")
    modest.send_bytes(publish_frames("jobs", b"1") * count)
    assert modest.message_count("jobs") > 0
    for _ in range(most * 9 // 10):
        greedy.read_delivery()

    modest.call(spec.Basic.Qos(prefetch_count=1000))
    modest.consume("jobs")
    for _ in range(1000):
        modest.read_delivery()
    assert modest.message_count("jobs") >= count - most - 128 - 1000
    serves_bystander()


@pytest.mark.limit("A transaction's publishes")
@pytest.mark.parametrize("size", [16, 20_000, 500_000])
def test_a_huge_transaction_is_refused_whole_and_one_under_the_limit_commits(
        broker, open_raw, serves_bystander, size):
    client, most = open_raw(broker), LIMIT * 3 // 32
    frames = publish_frames("jobs", bytes(size), wire.PERSISTENT)
    fits = most // (size + 400)
    client.call(spec.Queue.Declare(queue="jobs", durable=True))
    client.call(spec.Tx.Select())
    for _ in range(3):
        client.send_bytes(frames * fits)
        client.call(spec.Tx.Commit())

    client.send_bytes(frames * (most // (size + 200) + 1))
    client.expect_channel_close(406, "transaction is too large: ...")
    client.send_bytes(frames * (LIMIT // len(frames) // 2))
    serves_bystander()
    assert open_raw(broker).message_count("jobs") == 3 * fits


def test_many_open_transactions_leave_room_for_a_small_one(broker, open_raw, scale):
    crowd = [open_raw(broker) for _ in range(scale(80))]
    small = open_raw(broker)
    small.call(spec.Queue.Declare(queue="jobs", durable=True))
    for client in [*crowd, small]:
        client.call(spec.Tx.Select())
    qos = wire.method_frame(1, spec.Basic.Qos())
    send_together(crowd, publish_frames("jobs", bytes(10_000), wire.PERSISTENT) * 200 + qos)
    answers = [type(client.read_method()) for client in crowd]
    assert set(answers) == {spec.Basic.QosOk, spec.Channel.Close}

    small.publish("jobs", bytes(10_000), wire.PERSISTENT)
    small.call(spec.Tx.Commit())
    assert small.message_count("jobs") == 1


@pytest.mark.limit("Replies that a client has not read")
def test_a_client_that_reads_no_replies_is_not_read(start_broker, open_raw):
    broker = start_broker()
    client = open_raw(broker, narrow_socket(broker.url))
    returned = (wire.method_frame(1, spec.Basic.Publish(routing_key="none", mandatory=True))
                + wire.content_frames(1, bytes(10_000)))
    client.send_bytes(returned * 400)
    wait_until(lambda: unread_by_broker(client.socket) == 0, "the broker to read just under 4 MiB")

    sent = len(returned) * 400 + offer(client, returned * 4000)
    open_raw(broker).round_trip()
    held = sent - unread_by_broker(client.socket) - unread_by_client(client.socket)
    # The limit, and what was under way: 512 KiB of input, a read of 448 and a write of 512.
    assert held < 5.5 * MIB < sent
    assert client.expect(spec.Basic.Return).reply_code == 312


@pytest.mark.limit("The same, for direct replies")
def test_direct_replies_that_are_not_read_are_dropped(start_broker, open_raw, one_thread_count):
    broker = start_broker()
    requester, server = open_raw(broker, narrow_socket(broker.url)), open_raw(broker)
    server.call(spec.Queue.Declare(queue="requests"))
    requester.consume(DIRECT_REPLIES, no_ack=True)
    properties = spec.BasicProperties(reply_to=DIRECT_REPLIES)
    requester.publish("requests", b"", b"".join(properties.encode()))
    requester.round_trip()
    request = spec.BasicProperties().decode(server.get("requests").properties)

    for count, is_dropped in (63, False), (3, True):
        server.send_bytes(publish_frames(request.reply_to, bytes(MIB)) * count)
        server.round_trip()
        server.round_trip()
        assert ("dropped a direct reply" in broker.log) == is_dropped
