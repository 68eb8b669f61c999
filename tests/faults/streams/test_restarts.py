"""Streams, cursors, retention and compaction through stops, crashes, repairs and backups."""

from select import select

import pytest
from pika import spec

from conformance.extensions.tools import (
    DEDUPLICATING, HOUR_MS, after, labels_of, taking_at_least)
from conformance.streams.tools import (
    COMPACTED, FIRST, KILOBYTE, ROOM_FOR_THREE, STREAM, Reader, append, cursor, cursor_route, kept,
    next_second, offsets, put, replay, start_at)
from faults.damage.stock import check, check_and_rebuild
from faults.limits.edges import stalled
from operations.test_backup import back_up, restore  # noqa: F401
from support.api import Api
from support.backlog import numbered_body
from support.client import bodies, message_count, publish, wait_for_count

pytestmark = pytest.mark.usefixtures("one_thread_count")

CURSOR = cursor("billing")


def read(rig, stream, *tables, **options):
    return Reader(rig.channel.connection, stream, *tables, **options)


def restart_checked(rig, crash):
    rig.stop(crash)
    verdict = check(rig.broker)
    assert verdict.status == 0, verdict.text
    rig.start()


def test_every_message_keeps_its_offset_whatever_its_delivery_mode(rig, crash):
    stream, sent = rig.queue(STREAM), []
    for _ in range(2):
        for size, mode in (10, None), (100_000, 1), (10, 2):
            sent.append(numbered_body(len(sent), size))
            publish(rig.channel, stream, sent[-1], delivery_mode=mode)
        restart_checked(rig, crash)
        messages = replay(rig.channel, stream)
        assert (bodies(messages), offsets(messages)) == (sent, list(range(len(sent))))


def test_a_time_is_found_after_a_restart(rig):
    stream = rig.queue(STREAM)
    append(rig.channel, stream, 2)
    second = next_second()
    append(rig.channel, stream, 2)
    rig.restart(crash=True)
    assert read(rig, stream, start_at(second)).offsets(2) == [2, 3]


def test_a_reader_sees_nothing_that_a_crash_can_take_back(rig):
    stream, publisher, reader = rig.queue(STREAM), rig.raw(), rig.raw()
    reader.call(spec.Basic.Qos(prefetch_count=1))
    reader.consume(stream)
    publisher.call(spec.Confirm.Select())
    bystander = rig.raw()
    bystander.call(spec.Queue.Declare(queue="transient"))
    bystander.consume("transient", no_ack=True)
    with stalled(rig.broker, "commit"):
        publisher.publish(stream, b"uncommitted")
        publisher.publish("transient", b"behind it")
        bystander.read_delivery()
        # A reply could wait for the stalled commit, so this looks at the sockets themselves.
        assert select([publisher.socket, reader.socket], [], [], 0)[0] == []
    publisher.expect(spec.Basic.Ack)
    assert reader.read_delivery().body == b"uncommitted"


def test_a_new_cursor_is_on_disk_at_consume_ok(rig):
    stream = rig.queue(STREAM)
    append(rig.channel, stream, 3)
    read(rig, stream, CURSOR, start_at(1))
    rig.restart(crash=True)
    messages = read(rig, stream, CURSOR).wait_for(2)
    assert offsets(messages) == [1, 2]


def test_a_cursor_is_on_disk_at_close_ok_and_marks_what_was_seen(rig, crash):
    stream = rig.queue(STREAM)
    append(rig.channel, stream, 5)
    reader = read(rig, stream, CURSOR, FIRST)
    reader.wait_for(5)
    reader.ack(0, 1, 3)
    reader.close()
    for _ in range(2):
        restart_checked(rig, crash)
        messages = read(rig, stream, CURSOR, FIRST).wait_for(3)
        assert offsets(messages) == [2, 3, 4]
        assert all(message.method.redelivered for message in messages)


def test_what_was_out_at_a_crash_is_marked(rig):
    stream = rig.queue(STREAM)
    reader = read(rig, stream, CURSOR)
    append(rig.channel, stream, 3)
    reader.wait_for(3)
    rig.restart(crash=True)
    messages = read(rig, stream, CURSOR).wait_for(3)
    assert [message.method.redelivered for message in messages] == [True] * 3


def test_an_ack_reaches_the_disk_by_itself(rig):
    stream = rig.queue(STREAM)
    append(rig.channel, stream, 3)
    reader = read(rig, stream, CURSOR, FIRST)
    reader.wait_for(3)
    reader.ack(0, 1)
    rig.store(rig.dead, b"a timer", headers=after(200))
    wait_for_count(rig.channel, rig.dead, 1)
    rig.sync()
    rig.restart(crash=True)
    assert read(rig, stream, CURSOR).offsets(1) == [2]


def test_a_reset_and_a_deletion_are_on_disk_when_they_are_answered(rig):
    stream = rig.queue(STREAM)
    append(rig.channel, stream, 3)
    for name in "reset", "deleted":
        read(rig, stream, cursor(name)).close()
    Api(rig.broker.http_url).put(cursor_route(stream, "reset"), {"offset": 1})
    rig.restart(crash=True)
    Api(rig.broker.http_url).delete(cursor_route(stream, "deleted"))
    restart_checked(rig, crash=True)
    assert read(rig, stream, cursor("reset"), FIRST).offsets(2) == [1, 2]
    assert read(rig, stream, cursor("deleted"), FIRST).offsets(3) == [0, 1, 2]


def test_a_deleted_stream_leaves_nothing_to_the_next_of_its_name(rig, crash):
    stream = rig.queue(STREAM, COMPACTED)
    put(rig.channel, stream, "a1 b1")
    read(rig, stream, CURSOR).close()
    rig.channel.queue_delete(stream)
    rig.channel.queue_declare(stream, durable=True, arguments={**STREAM, **COMPACTED})
    restart_checked(rig, crash)
    put(rig.channel, stream, "c1 d1 a2 b2 b3")
    assert labels_of(kept(rig.channel, stream, 4)) == "c1 d1 a2 b3"
    assert read(rig, stream, CURSOR, FIRST).offsets(4) == [0, 1, 2, 4]


def test_the_byte_limit_goes_on_and_overtakes_a_stored_cursor(rig, crash):
    stream = rig.queue(STREAM, ROOM_FOR_THREE)
    read(rig, stream, CURSOR).close()
    for end in 5, 10:
        publish(rig.channel, stream, *[KILOBYTE] * 5)
        restart_checked(rig, crash)
        assert offsets(kept(rig.channel, stream, 3)) == list(range(end - 3, end))
    assert read(rig, stream, CURSOR).offsets(3) == [7, 8, 9]


def test_age_runs_through_a_restart_and_an_emptied_stream_keeps_its_offset(rig, crash):
    stream = rig.queue(STREAM, {"x-max-age": "1s"})
    with taking_at_least(1000):
        append(rig.channel, stream, 3)
        rig.restart(crash)
        wait_for_count(rig.channel, stream, 0)
    rig.sync()
    restart_checked(rig, crash)
    reader = read(rig, stream, FIRST)
    append(rig.channel, stream, 1)
    assert reader.offsets(1) == [3]


def test_compaction_remembers_its_keys(rig, crash):
    stream = rig.queue(STREAM, COMPACTED)
    put(rig.channel, stream, "a1 b1 c1 c2")
    wait_for_count(rig.channel, stream, 3)
    rig.sync()
    restart_checked(rig, crash)
    put(rig.channel, stream, "a2 b")
    restart_checked(rig, crash)
    messages = kept(rig.channel, stream, 2)
    assert (labels_of(messages), offsets(messages)) == ("c2 a2", [3, 4])


def test_a_stored_cursor_holds_its_tombstone(rig, crash):
    stream, witness = (rig.queue(STREAM, COMPACTED) for _ in range(2))
    read(rig, stream, CURSOR).close()
    put(rig.channel, stream, "a1 a")
    wait_for_count(rig.channel, stream, 1)
    rig.restart(crash)
    put(rig.channel, witness, "a")
    wait_for_count(rig.channel, witness, 0)
    reader = read(rig, stream, CURSOR)
    assert reader.offsets(1) == [1]
    reader.ack(1)
    wait_for_count(rig.channel, stream, 0)


def test_delayed_messages_and_deduplication_keys_survive(rig, crash):
    stream = rig.queue(STREAM, DEDUPLICATING)
    publish(rig.channel, stream, b"once", message_id="1")
    publish(rig.channel, stream, b"distant", headers=after(HOUR_MS))
    publish(rig.channel, stream, b"soon", headers=after(300))
    restart_checked(rig, crash)
    publish(rig.channel, stream, b"twice", message_id="1")
    messages = kept(rig.channel, stream, 2)
    assert (labels_of(messages), offsets(messages)) == ("once soon", [0, 1])
    rig.wait_for_counts(stream, ready=2, delayed=1)


@pytest.fixture
def midway(rig):
    """A compacted stream with a gap, a large body, and a cursor at offset 2."""
    stream = rig.queue(STREAM, COMPACTED)
    put(rig.channel, stream, "a1 b1 a2")
    publish(rig.channel, stream, numbered_body(0, 100_000))
    wait_for_count(rig.channel, stream, 3)
    read(rig, stream, CURSOR, start_at(2)).close()
    return stream


def expect_midway(channel, stream):
    put(channel, stream, "b2")
    assert bodies(kept(channel, stream, 3)) == [b"a2", numbered_body(0, 100_000), b"b2"]
    assert Reader(channel.connection, stream, CURSOR).offsets(3) == [2, 3, 4]


def test_a_check_counts_and_a_repair_keeps_a_stream(rig, midway, crash):
    rig.stop(crash)
    check_and_rebuild(rig.broker, intact=3)
    rig.start()
    expect_midway(rig.channel, midway)


def test_a_backup_has_the_messages_keys_and_cursors(rig, midway, restore,  # noqa: F811
                                                    open_channel):
    backup = back_up(rig.broker)
    put(rig.channel, midway, "a3")
    rig.channel.queue_delete(midway)
    channel = open_channel(restore(backup))
    assert message_count(channel, midway) == 3
    expect_midway(channel, midway)
