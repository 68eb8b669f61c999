"""x-stream-filter and x-stream-match-unfiltered."""

import pytest
from pika import spec

from conformance.streams.tools import FIRST, append, only, start_at, tagged
from support import wire
from support.client import Consumer, publish
from support.replies import expect_channel_close, queue_in_vhost

UNFILTERED = {"x-stream-match-unfiltered": True}


def publish_tagged(channel, stream, *values):
    """None is a message without the header."""
    for value in values:
        publish(channel, stream, b"", headers=None if value is None else tagged(value))


@pytest.mark.parametrize("history", [True, False], ids=["replayed", "live"])
@pytest.mark.parametrize("arguments, expected", [
    (only("red"), [0, 5]),
    (only(["red"]), [0, 5]),
    (only(["blue", "red", "green", "red"]), [0, 1, 5]),
    ({**only("red"), **UNFILTERED}, [0, 2, 5]),
    ({**only("red"), "x-stream-match-unfiltered": False}, [0, 5]),
    (UNFILTERED, [0, 1, 2, 3, 4, 5]),
], ids=str)
def test_a_reader_gets_the_exact_matches(channel, stream, read, arguments, expected, history):
    reader = None if history else read(stream, arguments)
    publish_tagged(channel, stream, "red", "blue", None, "RED", "reddish", "red")
    reader = reader or read(stream, FIRST, arguments)
    assert reader.offsets(len(expected)) == expected


def test_a_filter_applies_from_the_offset_on(channel, stream, read):
    publish_tagged(channel, stream, "a", "b", "a", "b", "a")
    assert read(stream, start_at(1), only("a")).offsets(2) == [2, 4]


def test_each_reader_has_its_own_filter(channel, stream, read):
    readers = read(stream, only("a")), read(stream, only("b")), read(stream)
    publish_tagged(channel, stream, "a", "b", "a", "b")
    assert [reader.offsets(count) for reader, count in zip(readers, (2, 2, 4))] == [
        [0, 2], [1, 3], [0, 1, 2, 3]]


def test_what_is_passed_over_takes_no_prefetch(raw, channel, stream, read):
    other = wire.headers_property(wire.entries(tagged(wire.field("S", b"other"))))
    for _ in range(2):
        raw.publish_confirmed(stream, [(bytes(100), other)] * 3000)
        publish_tagged(channel, stream, "rare")
    reader = read(stream, FIRST, only("rare"), prefetch=1)
    assert reader.offsets(1) == [3000]
    reader.ack(3000)
    assert reader.offsets(2) == [3000, 6001]


@pytest.mark.deliberate_difference("RabbitMQ closes the publisher's connection with 541")
def test_a_value_that_is_no_text_counts_as_none(channel, stream, read):
    publish_tagged(channel, stream, 5, ["5"], "6", "5")
    assert read(stream, FIRST, only("5")).offsets(1) == [3]
    assert read(stream, FIRST, only("5"), UNFILTERED).offsets(3) == [0, 1, 3]


@pytest.mark.deliberate_difference("to RabbitMQ an absent value is an empty one")
def test_an_empty_value_is_a_value(channel, stream, read):
    append(channel, stream, 1)
    publish_tagged(channel, stream, "")
    assert read(stream, FIRST, only("")).offsets(1) == [1]


@pytest.mark.deliberate_difference("RabbitMQ ignores a bad filter, or closes with 541")
@pytest.mark.parametrize("value", [5, True, [], [5], ["a", 5], {"a": "b"}], ids=repr)
def test_a_bad_filter_is_refused_with_the_accepted_forms(raw, stream, value):
    raw.call(spec.Basic.Qos(prefetch_count=1))
    raw.send(spec.Basic.Consume(queue=stream, arguments=only(value)))
    close = raw.expect_channel_close(
        406, f"invalid arg 'x-stream-filter' for {queue_in_vhost(stream)}: expected ...")
    assert "array" in close.reply_text


@pytest.mark.deliberate_difference("RabbitMQ takes it as false")
@pytest.mark.parametrize("value", ["true", 1])
def test_match_unfiltered_must_be_a_boolean(channel, stream, value):
    channel.basic_qos(prefetch_count=1)
    with expect_channel_close(channel, 406, "invalid arg 'x-stream-match-unfiltered' ..."):
        Consumer(channel, stream, arguments={**only("a"), "x-stream-match-unfiltered": value})
