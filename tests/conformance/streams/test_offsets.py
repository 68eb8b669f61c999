"""x-stream-offset: where a reader starts."""

import datetime
from decimal import Decimal

import pytest
from pika import spec

from conformance.streams.tools import FIRST, append, next_second, start_at
from support import wire
from support.backlog import numbered_body
from support.client import Consumer, bodies, publish
from support.replies import expect_channel_close, queue_in_vhost

PAST, FUTURE = datetime.datetime(2001, 1, 1), datetime.datetime(2201, 1, 1)


@pytest.mark.parametrize("arguments, first", [
    ({}, 5), (start_at("next"), 5), (FIRST, 0), (start_at("last"), 4),
    (start_at(0), 0), (start_at(3), 3), (start_at(5), 5), (start_at(-1), 0),
    (start_at(PAST), 0), (start_at(FUTURE), 5), (start_at("1h"), 0), (start_at("100Y"), 0),
], ids=str)
def test_a_reader_starts_there_and_goes_on_with_new_messages(channel, stream, read, arguments,
                                                             first):
    append(channel, stream, 5)
    reader = read(stream, arguments)
    append(channel, stream, 2)
    assert reader.offsets(7 - first) == list(range(first, 7))


@pytest.mark.parametrize("offset", ["first", "last", "next", 0, PAST, FUTURE, "1h"], ids=str)
def test_in_an_empty_stream_every_start_is_the_beginning(channel, stream, read, offset):
    reader = read(stream, start_at(offset))
    append(channel, stream, 2)
    assert reader.offsets(2) == [0, 1]


@pytest.mark.deliberate_difference("RabbitMQ waits until the stream reaches that offset")
@pytest.mark.parametrize("offset", [3, 2 ** 62])
def test_an_offset_past_the_end_is_next(channel, stream, read, offset):
    append(channel, stream, 2)
    reader = read(stream, start_at(offset))
    append(channel, stream, 2)
    assert reader.offsets(2) == [2, 3]


@pytest.mark.deliberate_difference("RabbitMQ starts at the last batch that it wrote")
def test_last_is_one_message_however_they_came(raw, stream, read):
    raw.publish_confirmed(stream, [(b"", wire.NO_PROPERTIES)] * 500)
    assert read(stream, start_at("last")).offsets(1) == [499]


@pytest.mark.parametrize("tag", "bBsuIilL")
def test_an_offset_may_be_an_integer_of_any_width(raw, channel, stream, tag):
    publish(channel, stream, b"0", b"1", b"2", b"3")
    raw.call(spec.Basic.Qos(prefetch_count=1))
    raw.call(spec.Basic.Consume(queue=stream), arguments=wire.entries(start_at(wire.field(tag, 2))))
    assert raw.read_delivery().body == b"2"


def test_every_offset_of_a_long_stream_can_be_found(raw, stream, read):
    raw.publish_confirmed(stream, ((numbered_body(number, 200), wire.NO_PROPERTIES)
                                   for number in range(5000)))
    for offset in 4998, 1, *range(255, 4998, 256), *range(256, 4998, 256):
        reader = read(stream, start_at(offset), prefetch=2)
        assert reader.offsets(2) == [offset, offset + 1]
        assert bodies(reader.messages) == [numbered_body(offset + step, 200) for step in (0, 1)]


def test_a_timestamp_is_when_the_broker_took_the_message(channel, stream, read):
    publish(channel, stream, b"old", b"old", timestamp=int(FUTURE.timestamp()))
    second = next_second()
    publish(channel, stream, b"new", b"new", timestamp=int(PAST.timestamp()))
    assert read(stream, start_at(second)).offsets(2) == [2, 3]


def test_an_interval_counts_back_from_now(channel, stream, read, outlast):
    append(channel, stream, 2)
    outlast(1100)
    second, minute = read(stream, start_at("1s")), read(stream, start_at("1m"))
    append(channel, stream, 1)
    assert (second.offsets(1), minute.offsets(3)) == ([2], [0, 1, 2])


@pytest.mark.parametrize("offset", ["2", "0s", "1d"])
def test_a_bad_offset_is_refused(channel, stream, offset):
    channel.basic_qos(prefetch_count=1)
    with expect_channel_close(channel, 406,
                              f"invalid arg 'x-stream-offset' for {queue_in_vhost(stream)}: ..."):
        Consumer(channel, stream, arguments=start_at(offset))


@pytest.mark.deliberate_difference("RabbitMQ closes the connection with 541")
@pytest.mark.parametrize("offset", ["foo", "", "FIRST", True, Decimal("1.5"), [1], None], ids=repr)
def test_the_refusal_lists_the_accepted_forms(raw, stream, offset):
    raw.call(spec.Basic.Qos(prefetch_count=1))
    raw.send(spec.Basic.Consume(queue=stream, arguments=start_at(offset)))
    text = raw.expect_channel_close(406, "invalid arg 'x-stream-offset' ...").reply_text
    assert all(form in text for form in ("first", "last", "next", "timestamp", "interval")), text
