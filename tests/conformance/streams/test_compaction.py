"""x-stream-compaction-key and x-stream-tombstone-ttl."""

import pytest

from conformance.extensions.tools import HOUR_MS, labels_of, taking_at_least
from conformance.streams.tools import (
    COMPACTED, FIRST, cursor, cursor_route, kept, offsets, put, start_at)
from support import wire
from support.api import path
from support.client import bodies, message_count, publish, wait_for_count
from support.replies import expect_channel_close

pytestmark = pytest.mark.deliberate_difference("RabbitMQ has no compaction")


@pytest.fixture
def stream(stream_with):
    return stream_with(COMPACTED)


@pytest.fixture
def outlast_a_tombstone(channel, stream_with):
    """Returns once the broker has removed a later tombstone that nothing held."""
    def wait():
        witness = stream_with(COMPACTED)
        put(channel, witness, "a")
        wait_for_count(channel, witness, 0)

    return wait


def test_the_latest_of_each_key_stays_at_its_offset(api, channel, stream):
    put(channel, stream, "a1 b1 a2 c1 a3 b2")
    messages = kept(channel, stream, 3)
    assert (labels_of(messages), offsets(messages)) == ("c1 a3 b2", [3, 4, 5])
    put(channel, stream, "a4")
    assert offsets(kept(channel, stream, 3)) == [3, 5, 6]
    api.wait_for(path("queues", "/", stream), {"compacted_offset": 7, "next_offset": 7})


def test_a_message_without_the_header_is_kept_even_if_empty(channel, stream):
    publish(channel, stream, b"same", b"same", b"", message_id="1", headers={"other": "a"})
    put(channel, stream, "a1 a2")
    assert offsets(kept(channel, stream, 4)) == [0, 1, 2, 4]


def test_a_key_is_the_same_in_every_type(raw, channel, stream):
    same = [wire.field(tag, b"42" if tag in "Sx" else 42) for tag in "bBsUuIilLSx"]
    others = [wire.field("l", -42), wire.field("S", b"042"), wire.field("x", b"42\0")]
    raw.publish_confirmed(stream, [(b"value", wire.headers_property(wire.entries({"key": key})))
                                   for key in others + same])
    assert offsets(kept(channel, stream, 4)) == [0, 1, 2, len(others + same) - 1]


@pytest.mark.parametrize("key", [True, [1], {"a": 1}], ids=repr)
def test_a_key_of_another_type_is_refused(connection, channel, stream, key):
    with expect_channel_close(channel, 406, "invalid header 'key': expected ..."):
        publish(channel, stream, b"value", headers={"key": key})
    assert message_count(connection.channel(), stream) == 0


def test_each_stream_has_its_own_keys(channel, stream, stream_with):
    other, plain = stream_with(COMPACTED), stream_with()
    put(channel, plain, "a1 a2 a")
    put(channel, other, "a1")
    put(channel, stream, "a1 a2")
    assert labels_of(kept(channel, stream, 1)) == "a2"
    assert (message_count(channel, other), message_count(channel, plain)) == (1, 3)


def test_a_start_in_a_gap_is_the_next_message_left(channel, stream, read):
    put(channel, stream, "a1 b1 b2 b3 c1 b4")
    wait_for_count(channel, stream, 3)
    assert read(stream, start_at(2)).offsets(2) == [4, 5]


def test_a_slow_reader_still_ends_with_the_latest(channel, stream, read):
    reader = read(stream, prefetch=1)
    put(channel, stream, "a1")
    reader.wait_for(1)
    put(channel, stream, "a2 a3 a4")
    wait_for_count(channel, stream, 1)
    # What the broker had read ahead for it may still come.
    while reader.messages[-1].body != b"a4":
        reader.channel.basic_ack(reader.messages[-1].method.delivery_tag)
        reader.wait_for(len(reader.messages) + 1)
    seen = offsets(reader.messages)
    assert seen == sorted(set(seen)) and seen[-1] == 3


def test_a_cursor_crosses_the_gaps(api, channel, stream, read):
    put(channel, stream, "a1 b1 b2 b3")
    wait_for_count(channel, stream, 2)
    reader = read(stream, cursor("table"), FIRST)
    assert reader.offsets(2) == [0, 3]
    reader.ack(0, 3)
    api.wait_for(cursor_route(stream, "table"), {"offset": 4, "lag": 0})


def test_many_updates_leave_one_for_each_key(raw, channel, stream):
    def update(number):
        key = wire.field("I", number * number % 1009)
        return b"%d" % number, wire.headers_property(wire.entries({"key": key}))

    raw.publish_confirmed(stream, map(update, range(10_000)))
    latest = sorted({number * number % 1009: number for number in range(10_000)}.values())
    messages = kept(channel, stream, len(latest))
    assert offsets(messages) == [int(body) for body in bodies(messages)] == latest


def test_a_tombstone_removes_its_key_and_then_itself(channel, stream):
    put(channel, stream, "a1 b1 a")
    assert labels_of(kept(channel, stream, 1)) == "b1"
    put(channel, stream, "a2")
    assert offsets(kept(channel, stream, 2)) == [1, 3]


def test_a_tombstone_waits_for_every_cursor(channel, stream, read, outlast_a_tombstone):
    for name in "one", "two":
        read(stream, cursor(name)).close()
    put(channel, stream, "a1 a")
    wait_for_count(channel, stream, 1)
    for name in "one", "two":
        outlast_a_tombstone()
        assert message_count(channel, stream) == 1
        reader = read(stream, cursor(name))
        assert reader.offsets(1) == [1]
        reader.ack(1)
    wait_for_count(channel, stream, 0)


def test_deleting_a_cursor_frees_its_tombstones(api, channel, stream, read):
    read(stream, cursor("forgotten")).close()
    put(channel, stream, "a1 a")
    assert offsets(kept(channel, stream, 1)) == [1]
    api.delete(cursor_route(stream, "forgotten"))
    wait_for_count(channel, stream, 0)


def test_a_tombstone_waits_for_a_connected_reader(channel, stream, read, outlast_a_tombstone):
    reader = read(stream, prefetch=1)
    put(channel, stream, "a1")
    reader.wait_for(1)
    put(channel, stream, "a")
    wait_for_count(channel, stream, 1)
    outlast_a_tombstone()
    reader.ack(0)
    assert bodies(reader.wait_for(2)) == [b"a1", b""]
    reader.ack(1)
    wait_for_count(channel, stream, 0)


def test_a_tombstone_stays_for_its_time(channel, stream_with):
    brief, lasting = (stream_with(COMPACTED, {"x-stream-tombstone-ttl": ttl})
                      for ttl in (1500, HOUR_MS))
    put(channel, lasting, "a1 a")
    with taking_at_least(1500):
        put(channel, brief, "a1 a")
        wait_for_count(channel, brief, 0)
    assert offsets(kept(channel, lasting, 1)) == [1]


def test_a_newer_message_replaces_a_tombstone(channel, stream_with):
    stream = stream_with(COMPACTED, {"x-stream-tombstone-ttl": HOUR_MS})
    put(channel, stream, "a1 a a2")
    assert labels_of(kept(channel, stream, 1)) == "a2"


def test_retention_removes_even_the_latest_of_a_key(channel, stream_with):
    stream = stream_with(COMPACTED, {"x-max-length-bytes": 2500})
    for key in "abc":
        publish(channel, stream, bytes(1000), headers={"key": key})
    assert offsets(kept(channel, stream, 2)) == [1, 2]
    put(channel, stream, "a2 c2")
    assert offsets(kept(channel, stream, 3)) == [1, 3, 4]
