"""x-max-age and x-max-length-bytes on a stream."""

import datetime

import pytest

from conformance.extensions.tools import taking_at_least
from conformance.streams.tools import (
    FIRST, KILOBYTE, ROOM_FOR_THREE, append, cursor, cursor_route, kept, offsets, start_at)
from support import wire
from support.api import path
from support.backlog import numbered_body
from support.client import bodies, message_count, publish, wait_for_count
from support.waiting import wait_until

by_message = pytest.mark.deliberate_difference("RabbitMQ removes only whole segment files")


def test_old_messages_go_and_the_newest_stay(channel, stream_with, read):
    stream = stream_with({"x-max-length-bytes": 20_000, "x-stream-max-segment-size-bytes": 5000})
    sent = [numbered_body(number, 1000) for number in range(100)]
    publish(channel, stream, *sent)

    def are_most_gone():
        reader = read(stream, FIRST, prefetch=1)
        [oldest] = bodies(reader.wait_for(1))
        reader.close()
        return sent.index(oldest) > 50

    wait_until(are_most_gone, "retention")
    left = read(stream, FIRST).up_to(sent[-1])
    assert len(left) >= 10 and bodies(left[-10:]) == sent[-10:]


@by_message
def test_the_byte_limit_keeps_the_newest_that_fit(api, channel, stream_with):
    stream = stream_with(ROOM_FOR_THREE)
    publish(channel, stream, *[KILOBYTE] * 10)
    assert offsets(kept(channel, stream, 3)) == [7, 8, 9]
    api.wait_for(path("queues", "/", stream), {"messages": 3, "first_offset": 7, "next_offset": 10})


@by_message
@pytest.mark.parametrize("short_by, left", [(0, [2, 3, 4]), (1, [3, 4])])
def test_a_message_counts_its_body_and_its_properties(raw, channel, stream_with, short_by, left):
    properties = wire.headers_property(wire.entries({"padding": wire.field("S", KILOBYTE)}))
    stream = stream_with({"x-max-length-bytes": 3 * (len(properties) + 100) - short_by})
    raw.publish_confirmed(stream, [(bytes(100), properties)] * 5)
    assert offsets(kept(channel, stream, len(left))) == left


@by_message
@pytest.mark.parametrize("limit", [0, 999])
def test_the_byte_limit_always_leaves_the_newest(channel, stream_with, limit):
    stream = stream_with({"x-max-length-bytes": limit})
    publish(channel, stream, *[KILOBYTE] * 3)
    assert offsets(kept(channel, stream, 1)) == [2]


@by_message
def test_age_empties_an_idle_stream_and_offsets_go_on(channel, stream_with, read):
    stream, lasting = stream_with({"x-max-age": "1s"}), stream_with({"x-max-age": "1m"})
    append(channel, lasting, 3)
    with taking_at_least(1000):
        append(channel, stream, 3)
        wait_for_count(channel, stream, 0)
    readers = [read(stream, start_at(offset)) for offset in ("first", "last", 1, "1h")]
    append(channel, stream, 1)
    assert [reader.offsets(1) for reader in readers] == [[3]] * 4
    assert message_count(channel, lasting) == 3


@by_message
def test_either_limit_is_enough(channel, stream_with):
    streams = (stream_with(ROOM_FOR_THREE, {"x-max-age": "1Y"}),
               stream_with({"x-max-length-bytes": 2 ** 40, "x-max-age": "1s"}))
    for stream in streams:
        publish(channel, stream, *[KILOBYTE] * 5)
    assert offsets(kept(channel, streams[0], 3)) == [2, 3, 4]
    assert kept(channel, streams[1], 0) == []


@by_message
@pytest.mark.parametrize("offset", [0, 6, "1h", datetime.datetime(2001, 1, 1)], ids=str)
def test_a_start_that_is_gone_is_the_oldest_left(channel, stream_with, read, offset):
    stream = stream_with(ROOM_FOR_THREE)
    publish(channel, stream, *[KILOBYTE] * 10)
    wait_for_count(channel, stream, 3)
    assert read(stream, start_at(offset)).offsets(3) == [7, 8, 9]


@by_message
@pytest.mark.parametrize("arguments", [{}, cursor("slow")], ids=["reader", "cursor"])
def test_one_that_is_overtaken_goes_on_from_the_oldest_left(channel, stream_with, read, arguments):
    stream = stream_with(ROOM_FOR_THREE)
    reader = read(stream, arguments, prefetch=1)
    publish(channel, stream, KILOBYTE)
    reader.wait_for(1)
    publish(channel, stream, *[KILOBYTE] * 9)
    wait_for_count(channel, stream, 3)
    reader.ack(0)
    assert reader.offsets(2) == [0, 7]


@by_message
def test_an_idle_cursor_holds_nothing_back(api, channel, stream_with, read):
    stream = stream_with(ROOM_FOR_THREE)
    read(stream, cursor("idle")).close()
    publish(channel, stream, *[KILOBYTE] * 10)
    wait_for_count(channel, stream, 3)
    reader = read(stream, cursor("idle"))
    assert reader.offsets(3) == [7, 8, 9]
    reader.ack(7)
    api.wait_for(cursor_route(stream, "idle"), {"offset": 8, "lag": 2})


@by_message
def test_a_message_that_is_gone_cannot_be_requeued(channel, stream_with, read):
    stream = stream_with(ROOM_FOR_THREE)
    reader = read(stream, cursor("slow"), prefetch=1)
    publish(channel, stream, KILOBYTE)
    reader.wait_for(1)
    publish(channel, stream, *[KILOBYTE] * 4)
    wait_for_count(channel, stream, 3)
    reader.channel.basic_nack(reader.tag_of(0), requeue=True)
    assert reader.offsets(2) == [0, 2]
