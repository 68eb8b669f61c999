"""What a stream's readers get, and what their acknowledgements do without a cursor."""

import pytest
from pika import spec

from conformance.extensions.tools import send, timeout_detail
from conformance.streams.tools import FIRST, append, offsets, start_at
from support import wire
from support.client import Consumer, bodies, publish
from support.replies import expect_channel_close, queue_in_vhost


def test_every_reader_gets_every_message(channel, stream, read):
    early = read(stream)
    publish(channel, stream, b"a", b"b", b"c")
    assert bodies(early.wait_for(3)) == [b"a", b"b", b"c"]
    early.ack(2, multiple=True)
    early.close()
    for late in read(stream, FIRST), read(stream, FIRST):
        assert bodies(late.wait_for(3)) == [b"a", b"b", b"c"]
        assert not any(message.method.redelivered for message in late.messages)


def test_a_stuck_reader_holds_up_no_other(channel, stream, read):
    stuck, other = read(stream, prefetch=1), read(stream)
    append(channel, stream, 20)
    assert other.offsets(20) == list(range(20))
    assert stuck.offsets(1) == [0]


def test_a_delivery_has_its_exchange_key_and_properties(channel, declare_exchange, stream, read):
    exchange = declare_exchange("topic")
    channel.queue_bind(stream, exchange, "order.*")
    properties = {"content_type": "text/plain", "content_encoding": "utf-8", "delivery_mode": 2,
                  "priority": 3, "correlation_id": "c", "reply_to": "r", "message_id": "m",
                  "timestamp": 1_700_000_000, "type": "t", "app_id": "a"}
    headers = {"text": "a", "number": 7, "flag": True}
    send(channel, exchange, "order.paid", b"body", headers=headers, **properties)
    [(method, received, body)] = read(stream, FIRST).wait_for(1)
    assert (method.exchange, method.routing_key, body) == (exchange, "order.paid", b"body")
    assert {name: getattr(received, name) for name in properties} == properties
    assert received.headers == {**headers, "x-stream-offset": 0}


@pytest.mark.deliberate_difference("RabbitMQ drops tables and arrays, unless their name has x-")
def test_headers_of_every_type_are_kept(channel, stream, read):
    headers = {"table": {"inner": [1, "two"]}, "array": [1, 2], "void": None, "bytes": b"\xff"}
    publish(channel, stream, b"", headers=headers)
    assert read(stream, FIRST).wait_for(1)[0].properties.headers == {
        **headers, "x-stream-offset": 0}


@pytest.mark.parametrize("headers", [{}, start_at(wire.field("S", b"forged"))],
                         ids=["added", "replaced"])
def test_the_offset_is_one_header_of_64_bits(raw, stream, headers):
    raw.publish_confirmed(stream, [(b"", wire.headers_property(wire.entries(headers)))] * 2)
    raw.call(spec.Basic.Qos(prefetch_count=2))
    raw.consume(stream, arguments=FIRST)
    for offset in range(2):
        properties = raw.read_delivery().properties
        assert wire.entries(start_at(wire.field("l", offset))) in properties
        assert properties.count(b"x-stream-offset") == 1


def test_an_absent_delivery_mode_becomes_transient(channel, stream, read):
    for mode in None, 1, 2:
        publish(channel, stream, b"", delivery_mode=mode)
    messages = read(stream, FIRST).wait_for(3)
    assert [message.properties.delivery_mode for message in messages] == [1, 1, 2]


def test_expiration_and_priority_do_nothing(channel, stream, read, outlast):
    publish(channel, stream, b"stale", expiration="1")
    publish(channel, stream, b"urgent", priority=9)
    outlast(20)
    assert bodies(read(stream, FIRST).wait_for(2)) == [b"stale", b"urgent"]


@pytest.mark.parametrize("method, options", [
    ("basic_ack", {}),
    *((name, {"requeue": requeue}) for name in ("basic_nack", "basic_reject")
      for requeue in (True, False)),
], ids=str)
def test_settling_frees_prefetch_and_does_no_more(channel, stream, read, method, options):
    append(channel, stream, 3)
    reader = read(stream, FIRST, prefetch=1)
    for offset in range(3):
        reader.wait_for(offset + 1)
        assert offsets(reader.received()) == list(range(offset + 1))
        getattr(reader.channel, method)(reader.tag_of(offset), **options)
    assert read(stream, FIRST).offsets(3) == [0, 1, 2]


def test_a_long_replay_keeps_to_a_small_prefetch(raw, stream, read):
    raw.publish_confirmed(stream, [(b"", wire.NO_PROPERTIES)] * 1000)
    reader = read(stream, FIRST, prefetch=50)
    for count in range(50, 1001, 50):
        assert reader.offsets(count) == list(range(count))
        reader.channel.basic_ack(reader.tag_of(count - 1), multiple=True)


def test_a_cancelled_reader_gets_no_more_and_may_still_acknowledge(channel, stream, read):
    cancelled, other = read(stream), read(stream)
    append(channel, stream, 1)
    cancelled.wait_for(1)
    cancelled.cancel()
    append(channel, stream, 1)
    cancelled.ack(0)
    assert other.offsets(2) == [0, 1]
    assert offsets(cancelled.received()) == [0]


def test_one_channel_can_read_two_places_and_a_queue(channel, stream, queue):
    publish(channel, stream, b"0", b"1")
    publish(channel, queue, b"queued")
    channel.basic_qos(prefetch_count=5)
    consumers = [Consumer(channel, stream, arguments=FIRST), Consumer(channel, queue),
                 Consumer(channel, stream, arguments=start_at(1))]
    for consumer, expected in zip(consumers, ([b"0", b"1"], [b"queued"], [b"1"])):
        assert bodies(consumer.wait_for(len(expected))) == expected
    channel.basic_ack(4, multiple=True)
    assert channel.queue_delete(queue).method.message_count == 0


@pytest.mark.deliberate_difference("RabbitMQ ignores the flag")
def test_an_exclusive_reader_is_alone(connection, channel, stream):
    first = connection.channel()
    for each in first, channel:
        each.basic_qos(prefetch_count=1)
    Consumer(first, stream, exclusive=True)
    with expect_channel_close(channel, 403, f"{queue_in_vhost(stream)} in exclusive use"):
        Consumer(channel, stream)


@pytest.mark.deliberate_difference("RabbitMQ checks for timeouts once a minute")
def test_a_late_ack_closes_the_channel(raw, channel, stream_with):
    stream = stream_with({"x-consumer-timeout": 100})
    append(channel, stream, 1)
    raw.call(spec.Basic.Qos(prefetch_count=1))
    raw.consume(stream, arguments=FIRST)
    raw.read_delivery()
    raw.expect_channel_close(406, timeout_detail(100))
